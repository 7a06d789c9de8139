#include "weft/host/event_loop.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <vector>

namespace weft::host {
namespace {

using namespace std::chrono_literals;

TEST(EventLoop, RunsTasksInOrderOfTimeThenOfAsking) {
  EventLoop loop;
  const TimePoint start = loop.now();
  std::vector<int> order;
  const auto add = [&](int number, Duration delay) {
    return loop.call_at(start + delay, [&, number, delay] {
      EXPECT_GE(loop.now(), start + delay);
      order.push_back(number);
    });
  };
  add(4, 3ms);
  add(2, 200us);
  add(3, 200us);
  loop.cancel(add(9, 1ms));
  add(1, 0ms);
  EXPECT_TRUE(order.empty());
  loop.run_until([&] { return order.size() == 4; });
  EXPECT_EQ(order, (std::vector{1, 2, 3, 4}));
}

TEST(EventLoop, EndlessTasksDoNotStarveOtherThreads) {
  EventLoop loop;
  std::function<void()> again = [&] { loop.call_after({}, again); };
  again();
  std::thread::id ran_on;
  std::thread other([&] {
    loop.post([&] {
      ran_on = std::this_thread::get_id();
      loop.stop();
    });
  });
  loop.run();
  other.join();
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST(EventLoop, BackgroundWorkRunsElsewhereAndIsAwaitedAtTheEnd) {
  std::thread::id worked_on;
  int finished = 0;
  bool last_worked = false;
  {
    EventLoop loop;
    loop.run_in_background([&] { worked_on = std::this_thread::get_id(); }, [&] { ++finished; });
    loop.run_until([&] { return finished == 1; });
    loop.run_in_background([&] { last_worked = true; }, [&] { ++finished; });
  }
  EXPECT_NE(worked_on, std::this_thread::get_id());
  EXPECT_TRUE(last_worked);
  EXPECT_EQ(finished, 1);
}

TEST(EventLoop, ASignalBecomesATask) {
  EventLoop loop;
  bool handled = false;
  loop.on_signal(SIGUSR1, [] { ADD_FAILURE(); });
  loop.on_signal(SIGUSR1, [&] { handled = true; });
  ASSERT_EQ(std::raise(SIGUSR1), 0);
  EXPECT_FALSE(handled);
  EXPECT_TRUE(loop.run_until([&] { return handled; }));
}

TEST(EventLoop, AWatchReportsWhatIsWantedAndMayEndItself) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  EventLoop loop;
  std::vector<std::pair<bool, bool>> seen;
  std::unique_ptr<EventLoop::Watch> watch =
      loop.watch(ends[0],
                 [&](EventLoop::Readiness ready) {
                   seen.emplace_back(ready.readable, ready.writable);
                   if (ready.readable) return watch.reset();
                   watch->want({.readable = true});
                   close(ends[1]);
                 })
          .value();
  watch->want({.readable = true, .writable = true});
  loop.run_until([&] { return !watch; });
  close(ends[0]);
  EXPECT_EQ(seen, (std::vector<std::pair<bool, bool>>{{false, true}, {true, false}}));
}

TEST(EventLoop, AnIdleTaskRunsOnceAndAfterAllThatIsDue) {
  EventLoop loop;
  std::string order;
  loop.when_idle([&] {
    order += "idle ";
    loop.call_after(std::chrono::milliseconds(1), [&] { loop.stop(); });
  });
  loop.call_after({}, [&] {
    order += "first ";
    loop.call_after({}, [&] { order += "second "; });
  });
  loop.run();
  EXPECT_EQ(order, "first second idle ");
}

}  // namespace
}  // namespace weft::host
