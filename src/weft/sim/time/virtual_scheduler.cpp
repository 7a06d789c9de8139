#include "weft/sim/time/virtual_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace weft::sim {

mad::TimerId VirtualScheduler::call_at(TimePoint when, mad::Task task) {
  return queue_.add(std::max(when, now_), std::move(task));
}

void VirtualScheduler::run_in_background(mad::Task work, mad::Task done) {
  work();
  call_after(background_delay_, std::move(done));
}

void VirtualScheduler::run() {
  stopped_ = false;
  while (!stopped_ && run_next(TimePoint::max())) {
  }
}

void VirtualScheduler::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

bool VirtualScheduler::run_until(const std::function<bool()>& done, Duration limit) {
  const TimePoint deadline = now_ + std::min(limit, TimePoint::max() - now_);
  stopped_ = false;
  while (!done()) {
    if (stopped_) return false;
    if (!run_next(deadline)) {
      now_ = deadline;
      return done();
    }
  }
  return true;
}

bool VirtualScheduler::run_next(TimePoint deadline) {
  const std::optional<TimePoint> due = queue_.next_due();
  if (!due || *due > deadline) return false;
  now_ = *due;
  queue_.take_next()();
  return true;
}

}  // namespace weft::sim
