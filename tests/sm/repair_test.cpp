#include "sm/fixture.hpp"
#include "support/loop_finder.hpp"
#include "weft/base/random.hpp"
#include "weft/sm/apply/port_settings.hpp"

namespace weft::test {
namespace {

using fabric::PortRef;

/// A running three-level tree of 128 hosts, which fails the test if its tables ever hold a loop.
class Repair : public testing::Test, protected ManagedFabric {
 protected:
  Repair() : ManagedFabric("fat-tree:radix=8,pods=8") {}

  void SetUp() override {
    ASSERT_EQ(settle(), Outcome::up);
    network.observe_sets([this](PortRef, const wire::Smp& request) {
      if (request.attribute_id() != wire::LinearForwardingTable::kId) return;
      if (++table_writes % check_every == 0) {
        EXPECT_EQ(LoopFinder(network).find(), "");
      }
    });
  }

  fabric::NodeIndex node(std::string_view name) const {
    return fabric::find_node(topology, name).value();
  }
  PortRef uplink_of(std::string_view leaf) const { return {node(leaf), 6}; }
  fabric::Place place(PortRef ref) const { return fabric::place_of(topology, ref); }

  std::uint64_t smps() const {
    const mad::SmpCounters counters = host.manager->smp_client().counters();
    return counters.gets + counters.sets;
  }

  bool is_used(PortRef trunk) const {
    return std::ranges::count(network.device(trunk.node).unicast_table, trunk.number) != 0;
  }

  /// The links that packets cross from the first host of each leaf to every host.
  std::vector<std::vector<PortRef>> trails() {
    std::vector<std::vector<PortRef>> all;
    for (fabric::NodeIndex from = 0; from < 128; from += 4) {
      for (fabric::NodeIndex to = 0; to < 128; ++to) {
        all.push_back(
            network.probe({.from = {from, 1}, .to = network.port_info({to, 1}).lid()}).trail);
      }
    }
    return all;
  }

  std::size_t table_writes = 0;
  std::size_t check_every = 7;
};

TEST_F(Repair, APulledCableCostsLittleAndMovesNoHealthyRoute) {
  const PortRef cut = uplink_of("leaf20");
  const PortRef far = topology.port(cut).peer;
  const auto before = trails();
  const std::uint64_t bring_up_smps = smps();
  check_every = 1;
  network.unlink(cut);
  clock.run_for(5ms);
  EXPECT_TRUE(is_up(network, host.place));
  EXPECT_LT(smps() - bring_up_smps, bring_up_smps / 20);
  EXPECT_EQ(host.log.count("leaf20 port 6"), 1U);

  const auto after = trails();
  for (std::size_t pair = 0; pair < before.size(); ++pair) {
    const bool broke =
        std::ranges::count(before[pair], cut) + std::ranges::count(before[pair], far) != 0;
    ASSERT_EQ(before[pair] != after[pair], broke);
  }
}

TEST_F(Repair, ACableOnTheManagersOwnPathsCostsNoTimeout) {
  network.unlink({node("leaf0"), 5});
  clock.run_for(10ms);
  EXPECT_TRUE(is_up(network, host.place));
  EXPECT_EQ(host.manager->smp_client().counters().retries, 0U);
}

TEST_F(Repair, AReturningCableIsUsedAgain) {
  network.unlink(uplink_of("leaf20"));
  settle();
  ASSERT_FALSE(is_used(uplink_of("leaf20")));
  network.relink(uplink_of("leaf20"));
  settle();
  EXPECT_TRUE(is_used(uplink_of("leaf20")));
  EXPECT_TRUE(is_up(network, host.place));
}

TEST_F(Repair, SmpsThatAreLostOnASecondCableCostNoTimeout) {
  network.impair({.delay = 100us});
  for (Duration gap = 500us; gap < 8ms; gap += 1500us) {
    network.unlink(uplink_of("leaf20"));
    clock.run_for(gap);
    network.unlink({node("leaf0"), 5});
    clock.run_for(300ms);
    EXPECT_TRUE(is_up(network, host.place)) << gap.count();
    network.relink(node("leaf0"));
    network.relink(node("leaf20"));
    clock.run_for(2min);
  }
}

TEST_F(Repair, WhatReturnsGetsBackItsRoutes) {
  const fabric::ForwardingTables intact = network.forwarding_tables();
  network.unlink(uplink_of("leaf20"));
  settle();
  network.power_off(node("core3"));
  settle();
  network.relink(uplink_of("leaf20"));
  settle();
  EXPECT_FALSE(host.last.plan->routed_topology);
  network.power_on(node("core3"));
  settle();
  EXPECT_EQ(network.forwarding_tables(), intact);
}

TEST_F(Repair, ANewCableIsBalancedWhileAnotherIsRepaired) {
  host.kill();
  network.unlink(uplink_of("leaf20"));
  settle();
  clock.set_background_delay(10ms);
  network.relink(uplink_of("leaf20"));
  ASSERT_TRUE(clock.run_until([&] { return host.last.plan->routed_topology != nullptr; }, 1s));
  EXPECT_FALSE(is_used(uplink_of("leaf20")));
  network.unlink(uplink_of("leaf9"));
  settle();
  EXPECT_TRUE(is_used(uplink_of("leaf20")));
  EXPECT_TRUE(is_up(network, host.place));
}

TEST_F(Repair, ARackGoesAndComesInAFewSweeps) {
  const auto lids = lids_in(network);
  const std::size_t sweeps = host.sweeps;
  const auto rack = {"leaf8", "leaf9", "spine8", "spine9", "core3"};
  for (const char* name : rack) network.power_off(node(name));
  settle();
  EXPECT_TRUE(is_up(network, host.place));
  for (const char* name : rack) network.power_on(node(name));
  settle();
  EXPECT_TRUE(is_up(network, host.place));
  EXPECT_EQ(lids_in(network), lids);
  EXPECT_LE(host.sweeps - sweeps, 8U);
}

TEST_F(Repair, ARebootedSwitchOrHostIsProgrammedAgain) {
  const auto lids = lids_in(network);
  const fabric::ForwardingTables tables = network.forwarding_tables();
  for (const char* name : {"spine5", "leaf7", "leaf0", "node77 mlx5_0"}) {
    network.reboot(node(name));
    clock.run_for(2s);
    EXPECT_TRUE(is_up(network, host.place)) << name;
  }
  EXPECT_EQ(lids_in(network), lids);
  EXPECT_EQ(network.forwarding_tables(), tables);
}

// A sweep that has not noticed the reset may give the switch a top and an Active link.
TEST_F(Repair, ASwitchThatHasLostItsLidHasItsTableReadAgain) {
  const fabric::NodeIndex leaf = node("leaf7");
  const fabric::ForwardingTables tables = network.forwarding_tables();
  const auto port = network.open_port({leaf, 0});
  const auto client = mad::SmpClient::open(*port, clock).value();
  wire::LinearForwardingTable empty;
  empty.bytes.fill(fabric::kNoRoute);
  client->set(wire::DirectedPath(), 1, empty, [](const auto& reply) { EXPECT_TRUE(reply); });
  clock.run_for(1ms);
  network.tamper_with(leaf, [is_first = true](wire::Smp& reply) mutable {
    if (reply.attribute_id() == wire::PortInfo::kId && reply.attribute_modifier() == 0 &&
        std::exchange(is_first, false)) {
      auto info = wire::decode<wire::PortInfo>(reply.data());
      info.set_lid({});
      reply.set_data(info.bytes);
    }
    return true;
  });
  host.manager->suspect(place({leaf, 0}));
  clock.run_for(1s);
  EXPECT_EQ(network.forwarding_tables(), tables);
}

TEST_F(Repair, ALostTrapIsCaughtByTheLightSweep) {
  const PortRef cut = uplink_of("leaf20");
  // With no manager's LID to send them to, the two switches raise no traps.
  const auto port = network.open_port({cut.node, 0});
  const auto client = mad::SmpClient::open(*port, clock).value();
  const wire::DirectedPath here;
  clock.run_for(11s);
  for (const auto& [path, end] :
       {std::pair(here, cut), std::pair(here.then(cut.number), topology.port(cut).peer)}) {
    wire::PortInfo info = sm::neutral(network.port_info({end.node, 0}));
    info.set_master_sm_lid(Lid(4000));
    client->set(path, 0, info, [](const auto&) {});
  }
  clock.run_for(1ms);
  network.unlink(cut);
  clock.run_for(200ms);
  ASSERT_TRUE(is_used(cut));
  clock.run_for(10s);
  EXPECT_TRUE(is_up(network, host.place));
}

TEST_F(Repair, ARestartKeepsRepairedTablesAndWritesNone) {
  network.unlink(uplink_of("leaf20"));
  network.unlink(uplink_of("leaf3"));
  settle();
  host.kill();
  table_writes = 0;
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_EQ(table_writes, 0U);
}

TEST_F(Repair, ARestartMendsOnlyWhatBrokeMeanwhile) {
  const auto before = trails();
  host.kill();
  const PortRef cut{node("core2"), 3};
  network.unlink(cut);
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_TRUE(is_up(network, host.place));
  const auto after = trails();
  const std::array ends{cut, topology.port(cut).peer};
  std::size_t moved = 0;
  for (std::size_t pair = 0; pair < before.size(); ++pair) {
    moved += before[pair] != after[pair] ? 1 : 0;
    EXPECT_EQ(before[pair] != after[pair],
              std::ranges::find_first_of(before[pair], ends) != before[pair].end());
  }
  EXPECT_GT(moved, 0U);
}

TEST_F(Repair, ATableThatAnotherSwitchAnsweredForIsReadAgain) {
  host.kill();
  // As if a cable were moved just as the manager begins to read the table.
  bool has_moved = false;
  bool is_back = false;
  network.tamper_with(node("leaf20"), [&](wire::Smp& reply) {
    if (reply.attribute_id() == wire::LinearForwardingTable::kId && !is_back) {
      has_moved = true;
      reply.set_data(wire::LinearForwardingTable().bytes);
    } else if (reply.attribute_id() == wire::NodeInfo::kId && std::exchange(has_moved, false)) {
      is_back = true;
      reply.set_data(network.device(node("leaf21")).info.bytes);
    }
    return true;
  });
  table_writes = 0;
  EXPECT_EQ(settle(), Outcome::up);
  EXPECT_TRUE(is_back);
  EXPECT_EQ(table_writes, 0U);
}

TEST_F(Repair, AFlappingLinkAndItsTrapsCostAFewLinesAndDelayNoOtherRepair) {
  const PortRef flapping = uplink_of("leaf20");
  const std::size_t lines = host.log.lines.size();
  check_every = 101;
  const auto flap_for = [&](Duration duration) {
    for (const TimePoint end = clock.now() + duration; clock.now() < end;) {
      network.unlink(flapping);
      clock.run_for(50ms);
      network.relink(flapping);
      clock.run_for(50ms);
    }
  };
  flap_for(5s);
  const std::size_t writes = table_writes;
  flap_for(20s);
  EXPECT_EQ(table_writes, writes);
  EXPECT_FALSE(is_used(flapping));

  const PortRef cut = uplink_of("leaf21");
  network.unlink(cut);
  clock.run_for(5ms);
  EXPECT_FALSE(is_used(cut));
  EXPECT_EQ(host.log.count("keeps going down"), 1U);
  EXPECT_LE(host.log.lines.size() - lines, 7U) << testing::PrintToString(host.log.lines);

  clock.run_for(2min);
  EXPECT_TRUE(is_used(flapping));
  EXPECT_TRUE(host.manager->open_faults().empty());
}

TEST_F(Repair, AnUnstableLinkStaysIfItIsTheOnlyWayThrough) {
  const PortRef host_port{50, 1};
  for (int flaps = 0; flaps < 7; ++flaps) {
    network.unlink(host_port);
    settle();
    network.relink(host_port);
    clock.run_for(2s);
  }
  EXPECT_EQ(host.log.count("keeps going down"), 1U);
  EXPECT_TRUE(is_up(network, host.place));
}

TEST_F(Repair, AnErrorRiddenLinkIsTakenOutOfTheRoutes) {
  const PortRef noisy = uplink_of("leaf20");
  for (int bursts = 0; bursts < 3; ++bursts) {
    network.raise_errors(noisy, sim::ErrorCounter::link_integrity_errors, 20);
    clock.run_for(1s);
  }
  EXPECT_EQ(host.log.count("keeps reporting errors"), 1U);
  EXPECT_FALSE(is_used(noisy));
  EXPECT_TRUE(is_up(network, host.place));
}

TEST_F(Repair, ForgedTrapsCostABoundedProbe) {
  const auto port = network.open_port({90, 1});
  struct : mad::Port::Receiver {
    void on_packet(const mad::Address&, wire::ByteSpan) override {}
    void on_no_response(const wire::MadHeader&) override {}
  } deaf;
  const mad::AgentId agent =
      port->register_agent({.mgmt_class = wire::MgmtClass::smp}, deaf).value();
  const std::uint64_t before = smps();
  Random random(1);
  for (int count = 0; count < 5000; ++count) {
    wire::Smp trap;
    std::ranges::generate(trap.bytes, [&] { return random.next(); });
    trap.set_base_version(1);
    trap.set_mgmt_class(wire::MgmtClass::smp);
    trap.set_class_version(1);
    trap.set_method(wire::Method::trap);
    trap.set_attribute_id(wire::Notice::kId);
    auto notice = wire::decode<wire::Notice>(trap.data());
    notice.set_trap_number(static_cast<wire::TrapNumber>(random.between(127, 132)));
    trap.set_data(notice.bytes);
    ASSERT_TRUE(port->send(agent,
                           {.remote_lid = network.port_info(host.place).lid(), .remote_qp = 0},
                           trap.bytes, {}));
    clock.run_for(1ms);
  }
  EXPECT_GT(smps(), before);
  EXPECT_LT(smps() - before, 200U);
  EXPECT_EQ(table_writes, 0U);
}

TEST_F(Repair, ADrainOutlastsARestartUntilItIsLifted) {
  const PortRef cable = uplink_of("leaf20");
  host.drain(place(cable), true);
  host.drain(place({node("core1"), 0}), true);
  EXPECT_EQ(settle(), Outcome::up);
  host.kill();
  settle();
  EXPECT_FALSE(is_used(cable));
  for (const auto& trail : trails())
    ASSERT_EQ(std::ranges::count(trail, node("core1"), &PortRef::node), 0);
  EXPECT_TRUE(is_up(network, host.place));

  host.drain(place(cable), false);
  settle();
  EXPECT_TRUE(is_used(cable));
}

TEST_F(Repair, RebalancingGivesTheTablesOfAFreshStart) {
  for (const char* leaf : {"leaf20", "leaf3", "leaf9"}) {
    network.unlink(uplink_of(leaf));
    settle();
  }
  const fabric::ForwardingTables fresh = routing::route(network.topology()).tables;
  ASSERT_NE(network.forwarding_tables(), fresh);
  host.manager->rebalance();
  settle();
  EXPECT_EQ(network.forwarding_tables(), fresh);
}

TEST_F(Repair, ASwitchThatIsKnownToBeSilentHoldsUpNone) {
  network.silence(node("leaf9"));
  clock.run_for(1min);
  ASSERT_EQ(host.log.count("leaf9 stopped answering"), 1U);
  // Over a whole interval of the light sweep, which keeps asking that switch.
  for (int leaf = 16; leaf < 32; ++leaf) {
    const PortRef cut = uplink_of(fmt::format("leaf{}", leaf));
    ASSERT_TRUE(is_used(cut));
    network.unlink(cut);
    clock.run_for(20ms);
    EXPECT_FALSE(is_used(cut)) << leaf;
    clock.run_for(700ms);
  }
}

TEST_F(Repair, ASwitchThatHasJustFallenSilentHoldsUpNoneAtALeaf) {
  network.silence(node("leaf9"));
  network.power_off(node("node70 mlx5_0"));
  clock.run_for(90ms);
  network.unlink(uplink_of("leaf20"));
  clock.run_for(20ms);
  EXPECT_FALSE(is_used(uplink_of("leaf20")));
}

TEST_F(Repair, AHostThatIsStillBootingHoldsUpNoRepairForLong) {
  const fabric::NodeIndex booting = node("node9 mlx5_0");
  network.reboot(booting);
  network.silence(booting);
  clock.run_for(1ms);
  network.unlink(uplink_of("leaf20"));
  clock.run_for(500ms);
  EXPECT_EQ(host.log.count("leaf20 port 6"), 1U);
  network.silence(booting, false);
  clock.run_for(1s);
  EXPECT_TRUE(is_up(network, host.place));
}

}  // namespace
}  // namespace weft::test
