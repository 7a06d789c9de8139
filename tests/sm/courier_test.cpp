#include "sm/fixture.hpp"

namespace weft::test {
namespace {

class CourierBatch : public OnSmallTree {
 protected:
  std::unique_ptr<mad::Port> own_port = network.open_port(host1);
  std::unique_ptr<mad::SmpClient> smps = mad::SmpClient::open(*own_port, clock).value();
  discover::Courier courier{*smps};
};

TEST_F(CourierBatch, JobsThatSendNothingLetOtherTasksIn) {
  std::size_t jobs = 0;
  std::size_t jobs_before_other = 0;
  std::size_t jobs_when_done = 0;
  clock.call_after({}, [&] { jobs_before_other = jobs; });
  courier.for_each(10'000, [&](std::size_t) { ++jobs; });
  courier.then([&] { jobs_when_done = jobs; });
  clock.run_for(1ms);
  EXPECT_LT(jobs_before_other, 2000);
  EXPECT_EQ(jobs_when_done, 10'000);
}

TEST_F(CourierBatch, EachDeviceTakesEachStepOnceAndInTurn) {
  for (const std::size_t devices : {1, 128, 300}) {
    std::vector<std::size_t> next_step(devices);
    std::size_t last = devices;
    courier.for_each_step(devices, 3, [&](std::size_t device, std::size_t step) {
      EXPECT_EQ(step, next_step.at(device)++);
      EXPECT_TRUE(std::exchange(last, device) != device || devices == 1);
    });
    courier.then([] {});
    clock.run_for(1ms);
    EXPECT_EQ(next_step, std::vector<std::size_t>(devices, 3));
  }
}

}  // namespace
}  // namespace weft::test
