#include "sm/fixture.hpp"

namespace weft::test {
namespace {

using Lids = OnSmallTree;

TEST(FirstLids, ValidOnesAreKeptAndTheRestReplaced) {
  Sketch sketch;
  const fabric::NodeIndex hub = sketch.add_switch("hub");
  const auto valid = sketch.add_host("valid", hub, Lid(700));
  const auto twin = sketch.add_host("twin", hub, Lid(9));
  const auto other_twin = sketch.add_host("other twin", hub, Lid(9));
  const auto permissive = sketch.add_host("permissive", hub, kPermissiveLid);
  ManagedFabric fabric(sketch.build());
  ASSERT_EQ(fabric.settle(), Outcome::up);
  auto lids = lids_in(fabric.network);
  EXPECT_EQ(lids[valid], Lid(700));
  EXPECT_EQ(lids[twin], Lid(9));
  EXPECT_NE(lids[other_twin], Lid(9));
  EXPECT_TRUE(is_unicast(lids[permissive]));
}

TEST_F(Lids, SurviveAPowerCycleWithAHostMissing) {
  network.power_off(host1.node);
  bring_up();
  network.power_on(host1.node);
  bring_up();
  const auto lids = lids_in(network);

  host.kill();
  network.power_cycle();
  network.power_off(host2.node);
  bring_up();
  network.power_on(host2.node);
  bring_up();
  EXPECT_EQ(lids_in(network), lids);
}

TEST_F(Lids, AreStoredBeforeAPortHasThem) {
  network.observe_sets(
      [&](fabric::PortRef, const wire::Smp&) { EXPECT_EQ(host.store.holders().size(), 8U); });
  bring_up();
}

TEST_F(Lids, ARunningPortKeepsItsLidAgainstTheStore) {
  bring_up();
  const auto lids = lids_in(network);
  host.kill();
  host.store.set_holder(lids.at(host2), network.port(host3).guid);
  host.store.set_holder(lids.at(host3), network.port(host2).guid);
  bring_up();
  EXPECT_EQ(lids_in(network), lids);
  EXPECT_EQ(host.store.holders()[lids.at(host2)], network.port(host2).guid);
}

TEST(FirstLids, AStaleLidDoesNotRobAnAbsentPort) {
  Sketch sketch;
  const fabric::NodeIndex hub = sketch.add_switch("hub");
  sketch.add_host("manager", hub);
  const auto newcomer = sketch.add_host("newcomer", hub, Lid(5));
  ManagedFabric fabric(sketch.build());
  fabric.host.store.set_holder(Lid(5), Guid(0xAB5E27));
  ASSERT_EQ(fabric.settle(), Outcome::up);
  EXPECT_NE(fabric.network.port_info(newcomer).lid(), Lid(5));
  EXPECT_EQ(fabric.host.store.holders()[Lid(5)], Guid(0xAB5E27));
}

TEST_F(Lids, AFullDiskIsReportedOnceAndMadeGood) {
  host.store.full = true;
  host.start();
  clock.run_for(1min);
  EXPECT_TRUE(is_up(network, host0));
  EXPECT_EQ(host.log.count("Changes are not stored yet: the disk is full"), 1U) << logged();
  host.store.full = false;
  wait_for_sweeps();
  EXPECT_EQ(host.store.holders().size(), 8U);
  EXPECT_TRUE(host.manager->open_faults().empty());
}

TEST(FirstLids, AreMovedToFitTheSmallestTableWhileNothingRuns) {
  SmallTree tree;
  tree.builder.port(tree.host3).lid = Lid(4000);
  ManagedFabric fabric(tree.build());
  fabric.network.set_caps(tree.spine1, {.linear_fdb_cap = 64});
  EXPECT_EQ(fabric.settle(), Outcome::up);
  EXPECT_TRUE(is_up(fabric.network, tree.host0));
}

TEST(FirstLids, ASwitchWhoseTableIsTooSmallCostsNoRunningPortItsLid) {
  SmallTree tree;
  tree.builder.port(tree.host3).lid = Lid(4000);
  ManagedFabric fabric(tree.build());
  fabric.network.set_caps(tree.spine1, {.linear_fdb_cap = 64});
  fabric.network.power_off(tree.spine1);
  ASSERT_EQ(fabric.settle(), Outcome::up);
  fabric.network.power_on(tree.spine1);
  EXPECT_EQ(fabric.settle(), Outcome::partly_up);
  EXPECT_EQ(fabric.host.log.count("spine1 is left out: its forwarding table ends at LID 63"), 1U);
  EXPECT_EQ(fabric.network.port_info(tree.host3).lid(), Lid(4000));
  EXPECT_TRUE(routes_are_sound(fabric.network, tree.host0));
}

TEST(FirstLids, MorePortsThanAnyTableHoldsIsAnErrorAndWritesNothing) {
  ManagedFabric fabric("fat-tree:radix=16,leaves=16", {.caps = {.linear_fdb_cap = 64}});
  fabric.host.start();
  fabric.clock.run_for(1min);
  EXPECT_EQ(fabric.host.last.outcome, Outcome::failed);
  EXPECT_EQ(fabric.host.log.count(
                "152 ports to address, but no switch's forwarding table holds more than 63 LIDs"),
            1U);
  EXPECT_EQ(fabric.network.statistics().sets_applied, 0U);
}

TEST(FirstLids, MorePortsThanLidsIsAnError) {
  const auto lids =
      assign_lids(fabric::load_fabric("fat-tree:radix=36,leaves=36").value(), {}, {.host_lmc = 7});
  ASSERT_FALSE(lids);
  EXPECT_EQ(lids.error().message,
            "the fabric has 702 ports to address, too many for its 49,151 LIDs. Lower the LMC.");
}

TEST(LidRanges, AnAbsentHostKeepsAllOfIts) {
  const fabric::Topology topology = fabric::load_fabric("torus:dims=4x4").value();
  const auto lids = assign_lids(topology, {{Guid(0xAB5E27), Lid(4)}}, {.host_lmc = 2}).value();
  EXPECT_TRUE(std::ranges::none_of(lids, [](Lid lid) { return lid.value / 4 == 1; }));
}

}  // namespace
}  // namespace weft::test
