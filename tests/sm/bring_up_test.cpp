#include "sm/fixture.hpp"
#include "support/random_fabric.hpp"
#include "weft/sm/apply/port_settings.hpp"

namespace weft::test {
namespace {

using BringUp = OnSmallTree;
using wire::NodeType;

TEST_F(BringUp, SendsNothingThatHardwareRefuses) {
  bring_up();
  EXPECT_EQ(network.statistics().sets_refused, 0U);
  EXPECT_EQ(network.statistics().unsupported, 0U);
  EXPECT_EQ(network.statistics().queue_drops, 0U);
  EXPECT_EQ(network.port(host3).p_key_at(0), PKey(0xFFFF));
  EXPECT_EQ(network.port_info({leaf0, 1}).hoq_life(), 18);
  EXPECT_EQ(network.port_info({leaf0, 3}).hoq_life(), 16);
}

TEST_F(BringUp, LaterSweepsOfAnUnchangedFabricWriteNothing) {
  bring_up();
  const std::uint64_t before = sets();
  const std::size_t sweeps = host.sweeps;
  wait_for_sweeps();
  EXPECT_EQ(host.sweeps, sweeps);
  host.manager->sweep_everything();
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_GT(host.last.smps.gets, 0U);
  EXPECT_EQ(sets(), before);
}

TEST_F(BringUp, AgreesOnTheLesserMtuAndLanesOfEachLink) {
  network.set_port_caps(host2, wire::Mtu::bytes_1024, wire::DataLanes::two);
  network.set_port_caps({spine0, 1}, wire::Mtu::bytes_2048, wire::DataLanes::one);
  bring_up();
  EXPECT_EQ(network.port_info({leaf1, 3}).neighbor_mtu(), wire::Mtu::bytes_1024);
  EXPECT_EQ(network.port_info({leaf1, 3}).operational_vls(), wire::DataLanes::two);
  EXPECT_EQ(network.port_info({leaf0, 1}).neighbor_mtu(), wire::Mtu::bytes_2048);
  EXPECT_EQ(network.port_info({leaf0, 1}).operational_vls(), wire::DataLanes::one);
  EXPECT_EQ(network.port_info(host3).neighbor_mtu(), wire::Mtu::bytes_4096);
  EXPECT_EQ(network.port_info(host3).operational_vls(), wire::DataLanes::four);
}

TEST_F(BringUp, LeavesTheLanesOfARunningLinkAlone) {
  host.settings.max_lanes = wire::DataLanes::one;
  bring_up();
  host.kill();
  host.settings.max_lanes = wire::DataLanes::fifteen;
  network.observe_sets([&](fabric::PortRef, const wire::Smp&) {
    EXPECT_EQ(state_of(host2), wire::PortState::active);
  });
  bring_up();
  EXPECT_EQ(network.port_info(host2).operational_vls(), wire::DataLanes::one);
}

TEST_F(BringUp, WorksFromASwitch) {
  host.place = {spine1, 0};
  bring_up();
}

TEST_F(BringUp, NoHostIsActiveBeforeEveryTableIsWritten) {
  network.observe_sets([&](fabric::PortRef, const wire::Smp& request) {
    if (request.attribute_id() != wire::LinearForwardingTable::kId) return;
    for (const fabric::PortRef port : {host0, host1, host2, host3})
      EXPECT_LT(state_of(port), wire::PortState::active);
  });
  bring_up();
}

TEST_F(BringUp, GivesEachHostARangeOfLidsWithLmc) {
  host.settings.lmc = 2;
  bring_up();
  EXPECT_EQ(network.port_info(host3).lmc(), 2);
  EXPECT_EQ(network.port_info({leaf0, 0}).lmc(), 0);
  const Lid last(network.port_info(host3).lid().value + 3);
  EXPECT_EQ(network.probe({.from = host0, .to = last}).ends.at(0),
            (sim::ProbeResult::End{sim::Fate::delivered, host3}));
}

TEST_F(BringUp, UndoesWhatOthersChange) {
  bring_up();
  const auto lids = lids_in(network);
  wire::PortInfo own = sm::neutral(network.port_info(host1));
  own.set_lid(network.port_info(host2).lid());
  meddle({}, 1, own);
  meddle(wire::DirectedPath().then(1), 0, wire::LinearForwardingTable());
  ASSERT_FALSE(is_up(network, host0));
  wait_for_sweeps();
  EXPECT_TRUE(is_up(network, host0));
  EXPECT_EQ(lids_in(network), lids);
}

TEST(BringUpShapes, TwoHostsBackToBack) {
  Sketch sketch;
  const fabric::NodeIndex first = sketch.add(NodeType::adapter, "first", 2);
  sketch.cable(first, sketch.add(NodeType::adapter, "second", 1));
  ManagedFabric fabric(sketch.build());
  EXPECT_EQ(fabric.settle(), Outcome::up);
  EXPECT_TRUE(is_up(fabric.network, fabric.host.place));
}

TEST(BringUpShapes, EveryWidthAndSpeedIsReadBack) {
  Sketch sketch;
  const fabric::NodeIndex hub = sketch.add_switch("hub", 64);
  for (const char* width : {"1x", "2x", "4x", "8x", "12x"}) {
    for (const char* speed : {"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}) {
      const std::string name = std::string(width) + speed;
      sketch.cable(sketch.add(NodeType::adapter, name, 1), hub,
                   wire::parse_link_rate(name).value());
    }
  }
  ManagedFabric fabric(sketch.build());
  ASSERT_EQ(fabric.settle(), Outcome::up);
  const fabric::Topology& found = *fabric.host.last.plan->topology;
  ASSERT_EQ(found.endports().size(), 46U);
  for (const fabric::PortRef endport : found.endports()) {
    if (endport.number != 0) {
      EXPECT_EQ(to_string(found.port(endport).rate), found.node(endport.node).description);
    }
  }
}

fabric::Topology chain_of(std::size_t switches, bool as_ring) {
  Sketch sketch;
  for (fabric::NodeIndex node = 0; node < switches; ++node) {
    sketch.add_switch(fmt::format("link{}", node + 1), 4);
    if (node != 0) sketch.cable(node - 1, node);
  }
  if (as_ring) sketch.cable(switches - 1, 0);
  sketch.add_host("manager", 0);
  return sketch.build();
}

TEST(BringUpShapes, AChainOrRingAtTheLimitOfDirectedRoutes) {
  for (const auto& [switches, as_ring] : {std::pair(63, false), std::pair(124, true)}) {
    ManagedFabric fabric(chain_of(switches, as_ring));
    EXPECT_EQ(fabric.settle(), Outcome::up);
    EXPECT_TRUE(is_up(fabric.network, fabric.host.place)) << switches;
    EXPECT_TRUE(fabric.host.last.faults.empty());
  }
}

TEST(BringUpShapes, WhatLiesBeyondTheLimitIsReported) {
  ManagedFabric fabric(chain_of(70, false));
  fabric.settle();
  EXPECT_EQ(fabric.host.last.plan->topology->switches().size(), 63U);
  EXPECT_EQ(
      fabric.host.log.count("beyond link63 port 2 is left out: directed routes end after 63 hops"),
      1U);
}

TEST(BringUpShapes, RandomFabricsWithAndWithoutLoss) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    ManagedFabric fabric(random_fabric(seed, 10), {.seed = seed, .loss = seed % 2 == 0 ? 0 : 0.1});
    ASSERT_EQ(fabric.settle(), Outcome::up) << "seed " << seed;
    ASSERT_TRUE(is_up(fabric.network, fabric.host.place)) << "seed " << seed;
    const std::uint64_t sets = fabric.network.statistics().sets_applied;
    fabric.host.manager->sweep_everything();
    fabric.settle();
    ASSERT_EQ(fabric.network.statistics().sets_applied, sets) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weft::test
