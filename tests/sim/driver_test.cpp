#include <gmock/gmock.h>

#include "sim/test_bench.hpp"
#include "weft/mad/client.hpp"

namespace weft::sim {
namespace {

using testing::HasSubstr;

class DriverReload : public TestBench {
 protected:
  DriverReload() { bring_up(); }

  std::unique_ptr<mad::Port> bob = network.open_port({kBob, 1});
};

TEST_F(DriverReload, EndsOpenPortsForGoodAndLetsNewOnesWork) {
  const mad::Registration server{.mgmt_class = wire::MgmtClass::sa, .methods = 2};
  const mad::AgentId old_agent = bob->register_agent(server, inbox).value();
  ASSERT_TRUE(bob->set_is_sm(true));
  network.reload_driver(kBob);
  EXPECT_FALSE(get<wire::PortInfo>(kBob).has(wire::capability::kIsSm));
  EXPECT_EQ(network.port_info({kBob, 1}).state(), wire::PortState::init);
  EXPECT_EQ(network.port({kBob, 1}).errors(ErrorCounter::link_downs), 1U);

  const auto fresh = network.open_port({kBob, 1});
  EXPECT_TRUE(fresh->register_agent(server, inbox) && fresh->set_is_sm(true));
  EXPECT_EQ(bob->status().state, wire::PortState::down);
  EXPECT_FALSE(bob->register_agent({}, inbox));
  EXPECT_FALSE(bob->set_is_sm(true));
  EXPECT_THAT(bob->send(old_agent, {}, wire::Smp().bytes, {}).error().message,
              HasSubstr("has gone"));
  bob.reset();
  EXPECT_TRUE(get<wire::PortInfo>(kBob).has(wire::capability::kIsSm)) << "it is the new port's";
}

TEST_F(DriverReload, FailsWhatIsPendingAtOnceAndThenTellsTheOwner) {
  network.silence(kCarol);
  auto client = mad::Client::open(*bob, scheduler, {.mgmt_class = wire::MgmtClass::sa}).value();
  std::vector<std::string> told;
  for (int count = 0; count < 2; ++count) {
    ASSERT_TRUE(
        client->request(mad::make_request({.remote_lid = lid_of(kCarol)}, wire::Method::get, 1),
                        [&](mad::Reply<mad::Message>&& reply) {
                          EXPECT_EQ(reply.error().kind, mad::Failure::Kind::port_lost);
                          told.push_back(to_string(reply.error()));
                        }));
  }
  bob->when_lost([&](const Error& why) {
    client.reset();
    bob.reset();
    told.push_back("owner: " + why.message);
  });
  network.reload_driver(kBob);
  EXPECT_TRUE(told.empty());
  scheduler.run_for(1us);
  const std::string why = "the local port has gone, as after a driver reload or a firmware reset";
  EXPECT_THAT(told, testing::ElementsAre(why, why, "owner: " + why));
}

TEST_F(DriverReload, CanKeepTheDeviceAwayForAWhile) {
  network.reload_driver(kBob, 1s);
  scheduler.run_for(999ms);
  EXPECT_FALSE(network.port({kRight, 1}).link_is_up());
  EXPECT_FALSE(network.open_port({kBob, 1})->set_is_sm(true));
  scheduler.run_for(2ms);
  EXPECT_TRUE(network.port({kRight, 1}).link_is_up());
  EXPECT_TRUE(network.open_port({kBob, 1})->set_is_sm(true));
}

}  // namespace
}  // namespace weft::sim
