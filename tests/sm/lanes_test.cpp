#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <set>

#include "support/multicast_fabric.hpp"
#include "support/soundness.hpp"
#include "weft/base/random.hpp"

namespace weft::sm {
namespace {

using namespace std::chrono_literals;
using fabric::NodeIndex;
using fabric::PortRef;

/// Follows unicast and multicast packets of one SL through what the simulated switches hold.
/// With no SL, all share one lane.
class LaneDeadlockFinder {
 public:
  LaneDeadlockFinder(const sim::Network& network, std::optional<unsigned> sl) : sl_(sl) {
    std::vector<Lid> lids;
    for (std::size_t lid = 1; lid <= network.initial_topology().endports().size(); ++lid) {
      lids.emplace_back(lid);
    }
    for (const auto& [mlid, ports] : test::trees_in(network)) lids.push_back(mlid);
    for (const NodeIndex node : network.initial_topology().switches()) {
      const sim::Device& device = network.device(node);
      for (const sim::DevicePort& entry : device.ports) {
        if (!entry.peer || entry.peer->device->is_switch()) continue;
        for (const Lid lid : lids) forward(entry, lid, {}, 3);
      }
    }
  }

  bool finds_cycle() {
    return std::ranges::any_of(waits_, [&](const auto& each) { return cycles_from(each.first); });
  }

 private:
  using Queue = std::pair<const sim::DevicePort*, unsigned>;

  // Every switch has a host, so three hops from each meet every wait.
  void forward(const sim::DevicePort& entry, Lid lid, Queue from, unsigned hops) {
    const sim::Device& device = *entry.device;
    std::vector<PortNumber> exits{device.output_port(lid)};
    if (lid >= kFirstMulticastLid) exits = device.multicast_ports(lid);
    for (const PortNumber number : exits) {
      if (number == 0 || number == entry.number || !device.has_port(number)) continue;
      const sim::DevicePort& exit = device.ports[number];
      if (exit.info.state() != wire::PortState::active || !exit.peer->device->is_switch()) continue;
      const Queue queue{&exit, sl_ ? exit.sl_to_vl(entry.number).entry(*sl_) : 0};
      EXPECT_LT(queue.second, exit.data_lanes());
      if (from.first != nullptr) waits_[from].insert(queue);
      if (hops > 1) forward(*exit.peer, lid, queue, hops - 1);
    }
  }

  bool cycles_from(Queue queue) {
    const auto [state, is_new] = is_cleared_.emplace(queue, false);
    if (!is_new) return !state->second;
    const auto found = waits_.find(queue);
    state->second = found == waits_.end() || std::ranges::none_of(found->second, [&](Queue next) {
                      return cycles_from(next);
                    });
    return !state->second;
  }

  std::optional<unsigned> sl_;
  std::map<Queue, std::set<Queue>> waits_;
  std::map<Queue, bool> is_cleared_;
};

/// A torus with Linux hosts, which looks for a deadlock as the tables are written.
class OnLanes : public testing::Test, protected test::MulticastFabric {
 protected:
  OnLanes() : MulticastFabric("torus:dims=5x5,hosts=1") { ask_for(8); }

  void ask_for(std::uint8_t lanes, bool qos = false) {
    policy::Policy policy;
    policy.options.qos = qos;
    policy.options.route_lanes = lanes;
    host.policy = std::make_shared<const policy::Policy>(policy);
  }

  void bring_up() {
    settle();
    hosts.start({});
    settle();
    network.observe_sets([this](PortRef, const wire::Smp& smp) {
      const bool is_lanes = smp.attribute_id() == wire::SlToVlTable::kId;
      const std::size_t count = ++sets[smp.attribute_id()];
      if (is_lanes && count % 16 != 0) return;
      EXPECT_FALSE(LaneDeadlockFinder(network, random.below(16)).finds_cycle());
    });
  }

  void restart_with(std::uint8_t lanes, bool qos = false) {
    host.kill();
    sets.clear();
    ask_for(lanes, qos);
    settle();
    clock.run_for(5s);
  }

  void expect_sound(bool on_lanes = true) {
    ASSERT_EQ(host.last.outcome, SweepReport::Outcome::up);
    EXPECT_EQ(test::judge_routes(network, host.place).lost_switch_routes, 0);
    EXPECT_EQ(LaneDeadlockFinder(network, std::nullopt).finds_cycle(), on_lanes);
    EXPECT_FALSE(LaneDeadlockFinder(network, 0).finds_cycle());
    EXPECT_TRUE(hosts.summary().is_settled());
    EXPECT_EQ(test::find_misdelivery(network, hosts), "");
  }

  PortRef any_trunk() {
    while (true) {
      const NodeIndex node = topology.switches()[random.below(topology.switches().size())];
      const PortRef end{node, static_cast<PortNumber>(random.between(1, 5))};
      if (topology.node(topology.port(end).peer.node).is_switch()) return end;
    }
  }

  Random random{1};
  std::map<wire::AttributeId, std::size_t> sets;
};

TEST_F(OnLanes, RoutesThatWouldLoopOnOneLaneAreSafeForEverySl) {
  bring_up();
  expect_sound();
  for (unsigned sl = 1; sl < 16; ++sl) EXPECT_FALSE(LaneDeadlockFinder(network, sl).finds_cycle());
  EXPECT_EQ(host.last.plan->verdict, "every route arrives, no credit loop on 6 lanes");
}

TEST_F(OnLanes, NoWriteOfARepairCanDeadlock) {
  bring_up();
  for (unsigned round = 0; round < 3; ++round) {
    network.impair({.loss = round == 2 ? 0.05 : 0});
    const std::vector<PortRef> cables{any_trunk(), any_trunk()};
    for (const bool lost : {true, false}) {
      for (const PortRef cable : cables) lost ? network.unlink(cable) : network.relink(cable);
      clock.run_for(2min);
      expect_sound();
    }
  }
  network.impair({});
  network.reboot(topology.switches().back());
  clock.run_for(2min);
  expect_sound();
  EXPECT_GT(sets[wire::LinearForwardingTable::kId], 0);
}

TEST_F(OnLanes, ALostOrReturningCablePausesNoRoute) {
  bring_up();
  for (unsigned round = 0; round < 8; ++round) {
    const PortRef cable = any_trunk();
    for (const bool lost : {true, false}) {
      lost ? network.unlink(cable) : network.relink(cable);
      clock.run_for(2min);
      expect_sound();
    }
  }
  EXPECT_EQ(host.log.count("Pausing"), 0U);
}

TEST_F(OnLanes, ARestartWritesNoTable) {
  bring_up();
  network.unlink(any_trunk());
  clock.run_for(15s);
  restart_with(8);
  expect_sound();
  EXPECT_EQ(sets[wire::LinearForwardingTable::kId], 0);
  EXPECT_EQ(sets[wire::SlToVlTable::kId], 0);
}

TEST_F(OnLanes, TheNumberOfLanesCanChangeUnderTraffic) {
  bring_up();
  for (const std::uint8_t lanes : {4, 1, 8}) {
    restart_with(lanes);
    expect_sound(lanes > 1);
    EXPECT_EQ(host.last.plan->routes->lanes.lanes_used(), std::min<unsigned>(lanes, 6));
  }
}

TEST_F(OnLanes, QosCanTakeOverUnderTraffic) {
  bring_up();
  restart_with(1, true);
  expect_sound(false);
  EXPECT_GT(sets[wire::SlToVlTable::kId], 0);
}

TEST_F(OnLanes, NoTableInUseChangesUnderInheritedRoutes) {
  bring_up();
  host.kill();
  // Safe as it is, but not what the manager wants: a lane of its own for one turn.
  {
    const auto port = network.open_port(host.place);
    const auto client = mad::SmpClient::open(*port, clock).value();
    wire::SlToVlTable other;
    other.bytes.fill(0x77);
    client->set(wire::DirectedPath().then(1), wire::SlToVlTable::modifier(2, 3), other,
                [](const auto& reply) { EXPECT_TRUE(reply); });
    clock.run_for(1s);
  }
  std::size_t changes = 0;
  network.observe_sets([&](PortRef, const wire::Smp& smp) {
    if (smp.attribute_id() != wire::SlToVlTable::kId) return;
    ++changes;
    EXPECT_FALSE(LaneDeadlockFinder(network, std::nullopt).finds_cycle());
  });
  settle();
  clock.run_for(5s);
  network.observe_sets({});
  expect_sound();
  EXPECT_EQ(changes, 1);
}

TEST_F(OnLanes, LinksWithFewerLanesAreNotAskedForMore) {
  for (const auto lanes : {wire::DataLanes::one, wire::DataLanes::two, wire::DataLanes::four}) {
    for (unsigned i = 0; i < 3; ++i)
      network.set_port_caps(any_trunk(), wire::Mtu::bytes_4096, lanes);
  }
  bring_up();
  expect_sound();
}

TEST_F(OnLanes, ASwitchThatIgnoresItsTablesIsTakenToHaveOneLane) {
  network.tamper_with(topology.switches().back(), [](wire::Smp& reply) {
    if (reply.attribute_id() == wire::SlToVlTable::kId) reply.set_data(wire::SlToVlTable().bytes);
    return true;
  });
  bring_up();
  expect_sound();
  EXPECT_EQ(host.log.count("refused its QoS tables"), 1U);
  const Plan& plan = *host.last.plan;
  const NodeIndex planned = *plan.topology->find(topology.node(topology.switches().back()).guid);
  EXPECT_EQ(plan.routes->lanes.lanes_used(plan.topology->node(planned).switch_index, 5), 1);
}

}  // namespace
}  // namespace weft::sm
