#include "weft/base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <thread>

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
  struct Progress {
    std::atomic<std::size_t> next = 0;
    std::atomic<std::size_t> finished = 0;
    std::promise<void> all_finished;
  };
  const auto progress = std::make_shared<Progress>();
  const auto drain = [&work, progress, items](std::size_t worker) {
    for (std::size_t item = progress->next++; item < items; item = progress->next++) {
      work(item, worker);
      if (++progress->finished == items) progress->all_finished.set_value();
    }
  };
  // On a busy machine a thread may first run when all is done, so none is waited for.
  for (std::size_t worker = 1; worker < std::min(items, worker_count()); ++worker)
    std::thread(drain, worker).detach();
  drain(0);
  if (items != 0) progress->all_finished.get_future().wait();
}

}  // namespace weft
