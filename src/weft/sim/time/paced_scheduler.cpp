#include "weft/sim/time/paced_scheduler.hpp"

namespace weft::sim {
namespace {

constexpr unsigned kPacedTasksPerTurn = 32;

}  // namespace

mad::TimerId PacedScheduler::call_at(TimePoint when, mad::Task task) {
  wake_at(when);
  return queue_.add(when, std::move(task));
}

void PacedScheduler::wake_at(TimePoint when) {
  if (when >= wake_time_) return;
  wake_time_ = when;
  timer_.start(std::max(Duration(), when - now()), [this] { run_some(); });
}

void PacedScheduler::run_some() {
  const TimePoint start = now();
  for (unsigned count = 0; count < kPacedTasksPerTurn; ++count) {
    const std::optional<TimePoint> due = queue_.next_due();
    if (!due || *due > start) break;
    queue_.take_next()();
  }
  wake_time_ = TimePoint::max();
  if (const std::optional<TimePoint> due = queue_.next_due()) wake_at(*due);
}

}  // namespace weft::sim
