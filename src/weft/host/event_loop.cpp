#include "weft/host/event_loop.hpp"

#include <sys/timerfd.h>
#include <unistd.h>
#include <uv.h>

#include <map>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/mad/task_queue.hpp"

namespace weft::host {
namespace {

using namespace std::chrono_literals;

/// Going to sleep and waking up takes about this long, so shorter waits are spun away.
constexpr Duration kLeastSleep = 10us;
/// While tasks keep coming, descriptors get a look this often.
constexpr Duration kPollInterval = 100us;

void require(int status, const char* what) {
  if (status < 0) throw std::system_error(-status, std::generic_category(), what);
}

template <class Handle>
uv_handle_t* as_handle(Handle* handle) {
  return reinterpret_cast<uv_handle_t*>(handle);
}

class PollWatch final : public EventLoop::Watch {
 public:
  /// libuv needs its handle until the loop has closed it, so this outlives the watch.
  struct Poll {
    uv_poll_t handle{};
    std::function<void(EventLoop::Readiness)> on_ready;
  };

  explicit PollWatch(std::unique_ptr<Poll> poll) : poll_(poll.release()) {
    poll_->handle.data = poll_;
    want({.readable = true});
  }
  PollWatch(const PollWatch&) = delete;
  PollWatch& operator=(const PollWatch&) = delete;
  ~PollWatch() override {
    uv_close(as_handle(&poll_->handle),
             [](uv_handle_t* handle) { delete static_cast<Poll*>(handle->data); });
  }

  void want(EventLoop::Readiness wanted) override {
    const int events = (wanted.readable ? UV_READABLE : 0) | (wanted.writable ? UV_WRITABLE : 0);
    uv_poll_start(&poll_->handle, events, [](uv_poll_t* handle, int status, int ready) {
      static_cast<Poll*>(handle->data)
          ->on_ready({.readable = status < 0 || (ready & UV_READABLE) != 0,
                      .writable = status == 0 && (ready & UV_WRITABLE) != 0});
    });
  }

 private:
  Poll* poll_;
};

}  // namespace

struct EventLoop::State {
  struct Signal {
    uv_signal_t handle{};
    mad::Task handler;
  };

  struct Work {
    uv_work_t request{};
    mad::Task work;
    mad::Task done;
  };

  TimePoint next_due() { return timers.next_due().value_or(TimePoint::max()); }
  void run_posted();
  void set_alarm(TimePoint when);
  void poll(TimePoint now);

  uv_loop_t loop{};
  bool stopped = false;
  bool closing = false;
  TimePoint last_poll;

  mad::TaskQueue timers;
  // libuv's own timers count whole milliseconds.
  int alarm = -1;
  TimePoint alarm_time = TimePoint::max();
  std::unique_ptr<Watch> alarm_watch;

  uv_async_t wake{};
  std::mutex posted_mutex;
  std::vector<mad::Task> posted;

  std::vector<mad::Task> idle_tasks;
  std::map<int, Signal> signals;
};

void EventLoop::State::run_posted() {
  std::vector<mad::Task> tasks;
  {
    const std::lock_guard lock(posted_mutex);
    tasks.swap(posted);
  }
  for (const mad::Task& task : tasks) task();
}

/// An alarm that is set too early only costs one needless turn of the loop.
void EventLoop::State::set_alarm(TimePoint when) {
  if (when >= alarm_time) return;
  alarm_time = when;
  const std::int64_t nanoseconds = when.time_since_epoch().count();
  const itimerspec setting{.it_value = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000}};
  timerfd_settime(alarm, TFD_TIMER_ABSTIME, &setting, nullptr);
}

/// Serves descriptors, sleeping until the next timer if that is worth it.
void EventLoop::State::poll(TimePoint now) {
  const TimePoint next = next_due();
  const bool could_sleep = next > now + kLeastSleep;
  if (could_sleep && idle_tasks.empty()) {
    set_alarm(next);
    uv_run(&loop, UV_RUN_ONCE);
    last_poll = std::chrono::steady_clock::now();
  } else if (now - last_poll > kPollInterval) {
    uv_run(&loop, UV_RUN_NOWAIT);
    last_poll = std::chrono::steady_clock::now();
  } else if (could_sleep) {
    for (const mad::Task& task : std::exchange(idle_tasks, {})) task();
  }
}

EventLoop::EventLoop() : state_(std::make_unique<State>()) {
  State& state = *state_;
  require(uv_loop_init(&state.loop), "cannot make an event loop");
  state.loop.data = &state;
  require(
      uv_async_init(&state.loop, &state.wake,
                    [](uv_async_t* wake) { static_cast<State*>(wake->loop->data)->run_posted(); }),
      "cannot make an event loop");
  state.alarm = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
  require(state.alarm < 0 ? -errno : 0, "cannot make a timer");
  state.alarm_watch = watch(state.alarm, [&state](Readiness) {
                        std::uint64_t expirations = 0;
                        if (read(state.alarm, &expirations, sizeof expirations) > 0) {
                          state.alarm_time = TimePoint::max();
                        }
                      }).value();
}

EventLoop::~EventLoop() {
  State& state = *state_;
  state.closing = true;
  // A task may own things that cancel other tasks as they go.
  while (state.timers.next_due()) state.timers.take_next();
  state.posted.clear();
  state.idle_tasks.clear();
  state.alarm_watch.reset();
  uv_close(as_handle(&state.wake), nullptr);
  for (auto& [number, signal] : state.signals) uv_close(as_handle(&signal.handle), nullptr);
  uv_run(&state.loop, UV_RUN_DEFAULT);
  uv_loop_close(&state.loop);
  close(state.alarm);
}

TimePoint EventLoop::now() const { return std::chrono::steady_clock::now(); }

mad::TimerId EventLoop::call_at(TimePoint when, mad::Task task) {
  return state_->timers.add(when, std::move(task));
}

void EventLoop::cancel(mad::TimerId timer) { state_->timers.cancel(timer); }

void EventLoop::run_in_background(mad::Task work, mad::Task done) {
  auto* job = new State::Work{.work = std::move(work), .done = std::move(done)};
  job->request.data = job;
  uv_queue_work(
      &state_->loop, &job->request,
      [](uv_work_t* request) { static_cast<State::Work*>(request->data)->work(); },
      [](uv_work_t* request, int) {
        const std::unique_ptr<State::Work> finished(static_cast<State::Work*>(request->data));
        if (!static_cast<State*>(request->loop->data)->closing) finished->done();
      });
}

void EventLoop::run() {
  run_until([] { return false; });
}

void EventLoop::stop() { state_->stopped = true; }

bool EventLoop::run_until(const std::function<bool()>& done) {
  State& state = *state_;
  while (!state.stopped && !done()) {
    const TimePoint time = now();
    // Descriptors go first after a long task, so that a reply beats its own timeout.
    if (state.next_due() > time || time - state.last_poll > kPollInterval) {
      state.poll(time);
      if (state.stopped || state.next_due() > time) continue;
    }
    state.timers.take_next()();
  }
  state.stopped = false;
  return done();
}

void EventLoop::when_idle(mad::Task task) { state_->idle_tasks.push_back(std::move(task)); }

void EventLoop::post(mad::Task task) {
  const std::lock_guard lock(state_->posted_mutex);
  state_->posted.push_back(std::move(task));
  uv_async_send(&state_->wake);
}

void EventLoop::on_signal(int signal_number, mad::Task handler) {
  const auto [place, is_new] = state_->signals.try_emplace(signal_number);
  State::Signal& signal = place->second;
  signal.handler = std::move(handler);
  if (!is_new) return;
  uv_signal_init(&state_->loop, &signal.handle);
  signal.handle.data = &signal;
  const auto on_raised = [](uv_signal_t* handle, int) {
    // A copy, since the handler may replace itself.
    const mad::Task task = static_cast<State::Signal*>(handle->data)->handler;
    task();
  };
  require(uv_signal_start(&signal.handle, on_raised, signal_number), "cannot handle a signal");
}

Result<std::unique_ptr<EventLoop::Watch>> EventLoop::watch(
    int descriptor, std::function<void(Readiness)> on_ready) {
  auto poll = std::make_unique<PollWatch::Poll>();
  poll->on_ready = std::move(on_ready);
  if (const int status = uv_poll_init(&state_->loop, &poll->handle, descriptor); status < 0) {
    return fail("cannot watch descriptor {}: {}", descriptor, uv_strerror(status));
  }
  return std::make_unique<PollWatch>(std::move(poll));
}

}  // namespace weft::host
