#include "weft/sim/time/virtual_scheduler.hpp"

#include <gtest/gtest.h>

#include <string>

namespace weft::sim {
namespace {

using namespace std::chrono_literals;

TEST(VirtualScheduler, RunsTasksByTimeThenInTheOrderGiven) {
  VirtualScheduler scheduler;
  const TimePoint start = scheduler.now();
  std::string order;
  scheduler.call_after(2s, [&] { order += 'c'; });
  scheduler.call_after(1s, [&] { order += 'a'; });
  scheduler.call_after(1s, [&] { order += 'b'; });
  scheduler.run();
  EXPECT_EQ(order, "abc");
  EXPECT_EQ(scheduler.now() - start, 2s);
}

TEST(VirtualScheduler, CancellingATaskThatRanSparesItsSuccessor) {
  VirtualScheduler scheduler;
  const mad::TimerId first = scheduler.call_after(1s, [] {});
  scheduler.run();
  bool ran = false;
  scheduler.call_after(1s, [&] { ran = true; });
  scheduler.cancel(first);
  for (int i = 0; i < 1000; ++i) scheduler.cancel(scheduler.call_after(1ms, [] { FAIL(); }));
  scheduler.run();
  EXPECT_TRUE(ran);
  EXPECT_EQ(scheduler.pending(), 0U);
}

TEST(VirtualScheduler, StopsAtTheLimitOrTheCondition) {
  VirtualScheduler scheduler;
  const TimePoint start = scheduler.now();
  bool done = false;
  scheduler.set_background_delay(5s);
  scheduler.run_in_background([] {}, [&] { done = true; });
  EXPECT_FALSE(scheduler.run_until([&] { return done; }, 4s));
  EXPECT_EQ(scheduler.now() - start, 4s);
  EXPECT_TRUE(scheduler.run_until([&] { return done; }, 4s));
  EXPECT_EQ(scheduler.now() - start, 5s);
}

}  // namespace
}  // namespace weft::sim
