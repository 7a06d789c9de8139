#include "sm/fixture.hpp"
#include "weft/base/random.hpp"

namespace weft::test {
namespace {

using BadNodes = OnSmallTree;
using wire::PortState;

TEST_F(BadNodes, OneThatNeverAnsweredIsNamedByItsPlaceAndJoinsLater) {
  network.silence(host3.node);
  EXPECT_EQ(settle(), Outcome::up);
  wait_for_sweeps();
  EXPECT_EQ(host.log.count("The node at leaf1 port 4 has a link but does not answer"), 1U)
      << logged();
  EXPECT_EQ(state_of(host2), PortState::active);
  EXPECT_TRUE(routes_are_sound(network, host0));

  network.silence(host3.node, false);
  wait_for_sweeps();
  EXPECT_TRUE(is_up(network, host0));
  EXPECT_EQ(host.log.count("Cleared: The node at leaf1 port 4"), 1U);
}

TEST_F(BadNodes, ASwitchThatDeniesItsOwnCablesCannotKeepASurveyGoing) {
  std::size_t replies = 0;
  network.tamper_with(leaf1, [&](wire::Smp& reply) {
    if (reply.attribute_id() == wire::PortInfo::kId && reply.attribute_modifier() != 0) {
      auto info = wire::decode<wire::PortInfo>(reply.data());
      info.set_state(PortState::down);
      reply.set_data(info.bytes);
    }
    return ++replies < 10'000;
  });
  settle();
  EXPECT_LT(replies, 1000U);
  EXPECT_EQ(state_of(host1), PortState::active);
}

TEST_F(BadNodes, SilentIsNotAbsent) {
  bring_up();
  const fabric::ForwardingTables tables = network.forwarding_tables();
  network.silence(host1.node);
  network.silence(leaf1);
  wait_for_sweeps();
  EXPECT_EQ(host.log.count("host1 stopped answering; last seen through leaf0 port 4"), 1U)
      << logged();
  EXPECT_EQ(host.log.count("leaf1 stopped answering; last seen through spine0 port 2"), 1U);
  EXPECT_EQ(host.manager->open_faults().size(), 2U);
  EXPECT_EQ(network.forwarding_tables(), tables);

  network.silence(host1.node, false);
  network.silence(leaf1, false);
  wait_for_sweeps();
  EXPECT_TRUE(host.manager->open_faults().empty()) << logged();
  EXPECT_TRUE(is_up(network, host0));
}

TEST_F(BadNodes, ASilentSpineIsRoutedAround) {
  bring_up();
  network.silence(spine0);
  wait_for_sweeps();
  EXPECT_EQ(host.last.outcome, Outcome::up) << logged();
  for (const fabric::PortRef to : {host2, host3}) {
    const sim::ProbeResult result =
        network.probe({.from = host0, .to = network.port_info(to).lid()});
    EXPECT_EQ(result.trail.at(2).node, spine1);
  }
  network.silence(spine0, false);
  wait_for_sweeps();
  EXPECT_TRUE(is_up(network, host0));
}

TEST_F(BadNodes, ACableThatLosesEverySmpIsLeftOut) {
  bring_up();
  network.impair({leaf0, 1}, {.loss = 1});
  wait_for_sweeps();
  EXPECT_EQ(host.log.count("is up but loses management packets"), 1U) << logged();
  EXPECT_EQ(std::ranges::count(network.device(leaf0).unicast_table, 1), 0);
  EXPECT_TRUE(routes_are_sound(network, host0));
  network.impair({leaf0, 1}, {});
  wait_for_sweeps();
  EXPECT_TRUE(is_up(network, host0));
}

TEST_F(BadNodes, AMalformedReplyIsNamed) {
  network.tamper_with(host3.node, [](wire::Smp& reply) {
    auto info = wire::decode<wire::NodeInfo>(reply.data());
    info.set_local_port(9);
    if (reply.attribute_id() == wire::NodeInfo::kId) reply.set_data(info.bytes);
    return true;
  });
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_EQ(host.log.count("at leaf1 port 4 sends malformed replies"), 1U) << logged();
  EXPECT_TRUE(routes_are_sound(network, host0));
}

TEST_F(BadNodes, ATopBeyondTheUnicastRangeCountsAsZero) {
  network.tamper_with(spine0, [](wire::Smp& reply) {
    auto info = wire::decode<wire::SwitchInfo>(reply.data());
    if (reply.attribute_id() != wire::SwitchInfo::kId || info.linear_fdb_top()) return true;
    info.set_linear_fdb_top(kPermissiveLid);
    reply.set_data(info.bytes);
    return true;
  });
  bring_up();
}

TEST_F(BadNodes, ASwitchThatRefusesItsTableIsLeftOutAndTheRestComesUp) {
  network.tamper_with(spine0, [](wire::Smp& reply) {
    if (reply.attribute_id() == wire::LinearForwardingTable::kId)
      reply.set_smp_status(wire::Status::invalid_value);
    return true;
  });
  EXPECT_EQ(settle(), Outcome::partly_up);
  EXPECT_EQ(host.log.count("spine0 is left out: could not set its table"), 1U) << logged();
  EXPECT_EQ(state_of(host3), PortState::active);
  EXPECT_TRUE(routes_are_sound(network, host0));

  network.tamper_with(spine0, {});
  clock.run_for(2min);
  EXPECT_TRUE(is_up(network, host0));
  EXPECT_TRUE(host.manager->open_faults().empty());
}

TEST_F(BadNodes, ADuplicateAdapterIsNamedAndTheRunningOneStays) {
  bring_up();
  const Lid lid = network.port_info(host3).lid();
  network.duplicate_guid(host3.node, host1.node);
  settle();
  host.kill();
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_EQ(host.log.count(
                "Duplicate GUID: the node at leaf0 port 4 has a GUID of host3, at leaf1 port 4"),
            2U)
      << logged();
  EXPECT_EQ(state_of(host1), PortState::init);
  EXPECT_EQ(network.probe({.from = host0, .to = lid}).ends.at(0).port, host3);
}

TEST_F(BadNodes, ADuplicateSwitchIsNamed) {
  network.duplicate_guid(spine0, spine1);
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_EQ(host.log.count("Duplicate GUID"), 2U) << logged();
  EXPECT_EQ(state_of(host3), PortState::active);
  EXPECT_TRUE(routes_are_sound(network, host0));
}

TEST(MovedCables, AreNoDuplicateGuidAtAnyMomentOfDiscovery) {
  for (int microseconds = 0; microseconds < 700; microseconds += 7) {
    const SmallTree tree;
    ManagedFabric fabric(tree.build());
    fabric.host.start();
    fabric.clock.run_for(std::chrono::microseconds(microseconds));
    fabric.network.unlink(tree.host1);
    fabric.network.link(tree.host1, {tree.leaf1, 7});
    fabric.network.unlink({tree.spine0, 2});
    fabric.network.link({tree.spine0, 2}, {tree.leaf1, 8});
    fabric.clock.run_for(30s);
    ASSERT_EQ(fabric.host.log.count("Duplicate"), 0U) << microseconds;
    ASSERT_TRUE(is_up(fabric.network, tree.host0)) << microseconds;
  }
}

TEST(GarbledReplies, NeverCrashTheManagerOrOutlastTheGarbling) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const SmallTree tree;
    ManagedFabric fabric(tree.build());
    Random random(seed);
    const fabric::NodeIndex liar = seed % 2 == 0 ? tree.leaf1 : tree.host2.node;
    fabric.network.tamper_with(liar, [&](wire::Smp& reply) {
      for (int count = 0; count < 3 && random.chance(0.5); ++count)
        reply.bytes[random.between(64, 110)] = random.next();
      return true;
    });
    fabric.host.start();
    fabric.clock.run_for(15s);
    fabric.network.tamper_with(liar, {});
    fabric.network.reboot(liar);
    fabric.clock.run_for(5min);
    ASSERT_TRUE(is_up(fabric.network, tree.host0))
        << "seed " << seed << testing::PrintToString(fabric.host.log.lines);
  }
}

}  // namespace
}  // namespace weft::test
