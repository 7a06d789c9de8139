#include "weft/discover/courier.hpp"

#include <algorithm>

namespace weft::discover {
namespace {

// These go by the client's window, so that on a slow path no request waits for long, nor a device
// between two of its own: either would cost a question of who it is. More SMPs wait only while the
// window has room, as when these are all for a few devices.
constexpr std::size_t kOutstandingPerPlace = 4;
constexpr std::size_t kDevicesPerPlace = 2;
constexpr std::size_t kFewestPlaces = 4;
constexpr std::size_t kJobsPerTurn = 1024;

std::size_t places_of(const mad::SmpClient& client) {
  return std::max(client.window(), kFewestPlaces);
}

}  // namespace

void Courier::for_each(std::size_t count, std::function<void(std::size_t)> job) {
  if (count != 0) jobs_.push_back({.count = count, .run = std::move(job)});
}

void Courier::post(mad::Task job) {
  for_each(1, [job = std::move(job)](std::size_t) { job(); });
}

void Courier::for_each_step(std::size_t devices, std::size_t steps,
                            std::function<void(std::size_t, std::size_t)> job) {
  struct Group {
    std::size_t first = 0;
    std::size_t size = 0;
  };
  for_each(
      devices * steps, [=, this, group = Group(), job = std::move(job)](std::size_t i) mutable {
        if (i == (group.first + group.size) * steps)
          group = {i / steps, std::min(kDevicesPerPlace * places_of(client_), devices - i / steps)};
        const std::size_t nth = i - group.first * steps;
        job(group.first + nth % group.size, nth / group.size);
      });
}

mad::SmpTarget Courier::target(mad::SmpTarget given) {
  given.is_in_doubt |= contacted_ && contacted_->insert(given.port).second;
  given.is_in_doubt |= paths_ && client_.scheduler().now() - paths_->first > mad::kQuickestReplug &&
                       count_losses() != paths_->second;
  return given;
}

mad::Task Courier::hold() {
  ++outstanding_;
  return unless_abandoned([this] {
    --outstanding_;
    pump();
  });
}

void Courier::after(Duration delay, mad::Task task) {
  client_.scheduler().call_after(delay,
                                 unless_abandoned([task = std::move(task), release = hold()] {
                                   task();
                                   release();
                                 }));
}

void Courier::then(mad::Task done) {
  done_ = std::move(done);
  pump();
}

bool Courier::has_room() const {
  return outstanding_ < most_outstanding_ &&
         (outstanding_ < kOutstandingPerPlace * places_of(client_) || !client_.is_window_full());
}

void Courier::pause() {
  resume_timer_.start({}, [this] { pump(); });
}

void Courier::pump() {
  for (std::size_t started = 0; !resume_timer_.running() && !jobs_.empty() && has_room();
       ++started) {
    if (started == kJobsPerTurn) return pause();
    Jobs& jobs = jobs_.front();
    jobs.run(jobs.next++);
    if (jobs.next == jobs.count) jobs_.pop_front();
  }
  if (outstanding_ == 0 && jobs_.empty() && done_) std::exchange(done_, nullptr)();
}

}  // namespace weft::discover
