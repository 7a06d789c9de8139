#include "weft/base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace weft {
namespace {

std::atomic<std::size_t> chosen_worker_count = 0;

std::size_t usable_processors() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::max(1, CPU_COUNT(&allowed));
}

}  // namespace

std::size_t worker_count() {
  static const std::size_t processors = usable_processors();
  const std::size_t chosen = chosen_worker_count;
  return chosen != 0 ? chosen : processors;
}

void set_worker_count(std::size_t count) { chosen_worker_count = count; }

void parallel_for(std::size_t items,
                  const std::function<void(std::size_t item, std::size_t worker)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&](std::size_t worker) {
    for (std::size_t item = next++; item < items; item = next++) work(item, worker);
  };
  std::vector<std::jthread> helpers;
  for (std::size_t worker = 1; worker < std::min(items, worker_count()); ++worker) {
    helpers.emplace_back(drain, worker);
  }
  drain(0);
}

}  // namespace weft
