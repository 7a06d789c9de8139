#pragma once

#include <cstddef>
#include <functional>

#include "weft/mad/task_queue.hpp"

namespace weft::sim {

/// A scheduler whose clock jumps from one task to the next. The same calls give the same run.
class VirtualScheduler final : public mad::Scheduler {
 public:
  TimePoint now() const override { return now_; }
  mad::TimerId call_at(TimePoint when, mad::Task task) override;
  void cancel(mad::TimerId timer) override { queue_.cancel(timer); }

  /// `work` runs at once, and `done` after the background delay.
  void run_in_background(mad::Task work, mad::Task done) override;
  void set_background_delay(Duration delay) { background_delay_ = delay; }

  /// Runs until no task is left, or stop().
  void run();

  /// Runs the tasks due within `duration`, and moves the clock to its end unless stopped.
  void run_for(Duration duration);

  /// Runs until `done()` holds, which is asked first and after each task, for at most `limit`.
  /// Returns whether it holds.
  bool run_until(const std::function<bool()>& done, Duration limit);

  /// Ends the current run once the current task returns.
  void stop() { stopped_ = true; }

  /// Tasks that have neither run nor been cancelled.
  std::size_t pending() const { return queue_.size(); }

 private:
  bool run_next(TimePoint deadline);

  // Not zero, so that a TimePoint left at its default lies in the past, as on a real clock.
  TimePoint now_{std::chrono::hours(1)};
  Duration background_delay_{};
  bool stopped_ = false;
  mad::TaskQueue queue_;
};

}  // namespace weft::sim
