#pragma once

#include "weft/mad/task_queue.hpp"

namespace weft::sim {

/// Runs tasks on another scheduler's clock, but only a few between any two of that one's own.
/// Tens of thousands of hosts can want more than one core has. They then run late, and the fabric
/// that they share stays prompt.
class PacedScheduler final : public mad::Scheduler {
 public:
  explicit PacedScheduler(mad::Scheduler& clock) : clock_(clock), timer_(clock) {}

  TimePoint now() const override { return clock_.now(); }
  mad::TimerId call_at(TimePoint when, mad::Task task) override;
  void cancel(mad::TimerId timer) override { queue_.cancel(timer); }
  void run_in_background(mad::Task work, mad::Task done) override {
    clock_.run_in_background(std::move(work), std::move(done));
  }

 private:
  void wake_at(TimePoint when);
  void run_some();

  mad::Scheduler& clock_;
  mad::TaskQueue queue_;
  mad::Timer timer_;
  TimePoint wake_time_ = TimePoint::max();
};

}  // namespace weft::sim
