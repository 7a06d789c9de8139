#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "weft/base/ids.hpp"
#include "weft/base/time.hpp"

namespace weft::mad {

using Task = std::function<void()>;
using TimerId = Id<struct TimerTag, std::uint64_t>;

/// Time, timers and background work, real or simulated. Every call, and every task but the
/// background work itself, happens on the one thread that runs the scheduler.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual TimePoint now() const = 0;

  /// Runs `task` once, no sooner than `when` and never before this call returns.
  /// Tasks due at the same time run in the order given. The id is never 0.
  virtual TimerId call_at(TimePoint when, Task task) = 0;

  /// Does nothing if the task has run or was cancelled.
  virtual void cancel(TimerId timer) = 0;

  /// Runs `work` off the scheduler's thread, then `done` on it. Neither can be cancelled.
  virtual void run_in_background(Task work, Task done) = 0;

  TimerId call_after(Duration delay, Task task) { return call_at(now() + delay, std::move(task)); }
};

/// For what takes too long even to free.
template <class Large>
void destroy_in_background(Scheduler& scheduler, Large large) {
  scheduler.run_in_background(
      [held = std::make_shared<Large>(std::move(large))]() mutable { held.reset(); }, [] {});
}

/// At most one pending task, which does not outlive the timer.
class Timer {
 public:
  explicit Timer(Scheduler& scheduler) : scheduler_(scheduler) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  /// Replaces the pending task, if there is one.
  void start(Duration delay, Task task) {
    stop();
    task_ = std::move(task);
    id_ = scheduler_.call_after(delay, [this] {
      id_ = {};
      std::exchange(task_, nullptr)();
    });
  }

  void stop() {
    if (id_) scheduler_.cancel(std::exchange(id_, {}));
  }

  bool running() const { return static_cast<bool>(id_); }

 private:
  Scheduler& scheduler_;
  TimerId id_;
  Task task_;
};

}  // namespace weft::mad
