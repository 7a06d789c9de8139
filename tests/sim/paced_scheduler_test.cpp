#include "weft/sim/time/paced_scheduler.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "weft/sim/time/virtual_scheduler.hpp"

namespace weft::sim {
namespace {

TEST(PacedScheduler, ABacklogKeepsItsOrderAndLetsOthersIn) {
  VirtualScheduler clock;
  PacedScheduler paced(clock);
  std::vector<int> ran;
  for (int task = 0; task < 1000; ++task) paced.call_after({}, [&, task] { ran.push_back(task); });
  std::size_t ran_before_other = 0;
  clock.call_after({}, [&] { ran_before_other = ran.size(); });
  clock.run();
  EXPECT_LT(ran_before_other, 100);
  EXPECT_EQ(ran.size(), 1000);
  EXPECT_TRUE(std::ranges::is_sorted(ran));
}

TEST(PacedScheduler, TasksRunWhenDueUnlessCancelled) {
  using std::chrono::seconds;
  VirtualScheduler clock;
  PacedScheduler paced(clock);
  std::vector<Duration> times;
  const auto note = [&, start = clock.now()] { times.push_back(clock.now() - start); };
  paced.call_after(seconds(5), note);
  paced.cancel(paced.call_after(seconds(1), note));
  paced.call_after(seconds(2), [&] { paced.call_after(seconds(1), note); });
  clock.run();
  EXPECT_EQ(times, (std::vector<Duration>{seconds(3), seconds(5)}));
}

}  // namespace
}  // namespace weft::sim
