#pragma once

#include <functional>
#include <memory>

#include "weft/base/result.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::host {

/// The Scheduler of real time. It must outlive all that uses it.
class EventLoop final : public mad::Scheduler {
 public:
  struct Readiness {
    bool readable = false;  // also at the end of the stream, and after an error
    bool writable = false;
  };

  /// Watches a descriptor until destroyed, which must happen before the descriptor is closed and
  /// may happen within the callback.
  class Watch {
   public:
    virtual ~Watch() = default;
    /// At first only `readable` is wanted. The callback repeats for as long as a wish holds.
    virtual void want(Readiness wanted) = 0;
  };

  /// Throws std::system_error if the process is out of descriptors.
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  /// Waits for background work, but runs no more tasks.
  ~EventLoop() override;

  TimePoint now() const override;
  mad::TimerId call_at(TimePoint when, mad::Task task) override;
  void cancel(mad::TimerId timer) override;
  void run_in_background(mad::Task work, mad::Task done) override;

  /// Runs tasks until stop(), even if there are none. Not to be called from a task.
  void run();
  /// Ends the current run(), or else the next one.
  void stop();
  /// Runs tasks until `done` holds, or until stop(). Returns whether it holds.
  bool run_until(const std::function<bool()>& done);

  /// Runs `task` once, when the loop would otherwise go to sleep.
  void when_idle(mad::Task task);

  /// Runs `task` on the loop's thread. This is the only call that other threads may make.
  void post(mad::Task task);

  /// Runs `handler` as a task whenever the signal arrives, in place of any earlier handler.
  void on_signal(int signal_number, mad::Task handler);

  /// Makes the descriptor non-blocking. It can have one watch at a time.
  Result<std::unique_ptr<Watch>> watch(int descriptor, std::function<void(Readiness)> on_ready);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weft::host
