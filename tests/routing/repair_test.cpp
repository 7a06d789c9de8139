#include "weft/routing/repair/repair.hpp"

#include <gtest/gtest.h>

#include "routing/fabrics.hpp"

namespace weft::test {
namespace {

using routing::adopt;
using routing::Repair;
using routing::reroute;
using routing::route;
using routing::Routes;

/// Routes between hosts that still arrive under the old tables, and yet differ in the new.
std::size_t working_routes_moved(const Topology& topology, const Routes& old, const Routes& now) {
  const std::vector<PortRef> hosts = host_ports(topology);
  std::vector<NodeIndex> leaves;
  leaves.reserve(hosts.size());
  for (const PortRef host : hosts) leaves.push_back(topology.attachment(host).node);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  std::size_t moved = 0;
  for (const PortRef to : hosts) {
    const Lid lid = topology.port(to).lid;
    for (const NodeIndex from : leaves) {
      const Path before = follow(topology, old.tables, from, lid);
      moved += before.end == to && before != follow(topology, now.tables, from, lid) ? 1 : 0;
    }
  }
  return moved;
}

TEST(Repair, SurvivesAnyChange) {
  const Workers workers(1);
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Topology whole = numbered(random_fabric(seed));
    Topology topology = whole;
    Routes routes = route(topology);
    for (int change = 0; change < 6; ++change) {
      Topology next =
          disturbed(random.chance(0.5) || topology.nodes().size() < 6 ? whole : topology, random);
      routes = reroute(topology, routes, next).routes;
      topology = std::move(next);
      ASSERT_TRUE(is_safe(topology, routes)) << "seed " << seed << " change " << change;
      ASSERT_EQ(routes.load, counted_load(topology, routes.tables)) << "seed " << seed;
    }
  }
}

TEST(Repair, SurvivesTheLossOfOneCableAfterAnother) {
  const Workers workers(1);
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Topology topology = numbered(random_fabric(seed));
    Routes routes = route(topology);
    std::vector<PortRef> cables = switch_cables(topology);
    random.shuffle(cables);
    for (const PortRef end : cables) {
      Topology next = without_cable(topology, end);
      routes = reroute(topology, routes, next).routes;
      topology = std::move(next);
      ASSERT_TRUE(is_safe(topology, routes)) << "seed " << seed;
      ASSERT_EQ(routes.load, counted_load(topology, routes.tables)) << "seed " << seed;
    }
  }
}

TEST(Repair, ChangesNothingInAnUnchangedFabric) {
  const Topology topology = shape("dragonfly:switches=4,hosts=2,global=2,fail=5");
  const Routes routes = route(topology);
  Random random(1);
  const Topology shuffled = with_nodes(topology, shuffled_nodes(topology, random));
  const Repair repair = reroute(topology, routes, shuffled);
  EXPECT_FALSE(repair.order_changed || repair.rebalanced);
  EXPECT_EQ(repair.routes.order, routes.order);
  EXPECT_TRUE(repair.routes.tables ==
              routing::carry_over(topology, routes.tables, shuffled, topology.top_lid()));
}

TEST(Repair, NoPulledCableOfAFatTreeMovesAWorkingRoute) {
  const Workers workers(1);
  const Topology whole = shape("fat-tree:radix=6,pods=6");
  const Routes routes = route(whole);
  std::size_t order_changes = 0;
  for (const PortRef end : switch_cables(whole)) {
    const Topology topology = without_cable(whole, end);
    const Repair repair = reroute(whole, routes, topology);
    ASSERT_TRUE(is_safe(topology, repair.routes)) << whole.name(end);
    EXPECT_EQ(working_routes_moved(topology, routes, repair.routes), 0) << whole.name(end);
    order_changes += repair.order_changed ? 1 : 0;
  }
  // The first leaf's three uplinks, and the nine above those, are some switch's only way up.
  EXPECT_EQ(order_changes, 12);
}

TEST(Repair, AHostComesAndGoesWithoutMovingOthers) {
  const Topology whole = shape("fat-tree:radix=8,pods=4");
  const Topology fewer = without_cable(whole, host_ports(whole)[5]);
  const Routes routes = route(whole);
  const Routes gone = reroute(whole, routes, fewer).routes;
  EXPECT_EQ(working_routes_moved(fewer, routes, gone), 0);
  const Routes back = reroute(fewer, gone, whole).routes;
  EXPECT_EQ(working_routes_moved(whole, gone, back), 0);
  EXPECT_EQ(back.load, routes.load);
}

TEST(Repair, AReturningSwitchIsUsedAgain) {
  const Workers workers(1);
  const Topology whole = shape("fat-tree:radix=8,pods=8");
  const Routes routes = route(whole);
  const double fresh = bandwidth(whole, routes);
  const std::span<const NodeIndex> switches = whole.switches();
  for (std::size_t nth = 0; nth < switches.size(); nth += 13) {
    std::vector<NodeIndex> nodes(whole.nodes().size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::erase(nodes, switches[nth]);
    const Topology fewer = with_nodes(whole, nodes);
    const Repair back = reroute(fewer, reroute(whole, routes, fewer).routes, whole);
    EXPECT_TRUE(is_safe(whole, back.routes));
    EXPECT_TRUE(back.rebalanced);
    EXPECT_GT(bandwidth(whole, back.routes), 0.98 * fresh) << whole.name(switches[nth]);
  }
}

TEST(Repair, BalanceDoesNotDecay) {
  const Workers workers(1);
  const Topology whole = shape("fat-tree:radix=16,pods=4");
  const std::vector<PortRef> cables = switch_cables(whole);
  Random random(1);
  Topology topology = whole;
  Routes routes = route(whole);
  std::vector<PortRef> pulled;
  for (int event = 0; event < 300; ++event) {
    fabric::TopologyBuilder builder(topology);
    if (random.below(20) < pulled.size()) {
      random.shuffle(pulled);
      const fabric::Port& port = whole.port(pulled.back());
      builder.connect(pulled.back(), port.peer, port.rate);
      pulled.pop_back();
    } else if (const PortRef end = cables[random.below(cables.size())]; topology.port(end).peer) {
      builder.disconnect(end);
      pulled.push_back(end);
    }
    Topology next = std::move(builder).build();
    routes = reroute(topology, routes, next).routes;
    topology = std::move(next);
  }
  EXPECT_TRUE(is_safe(topology, routes));
  EXPECT_GT(bandwidth(topology, routes), 0.98 * bandwidth(topology, route(topology)));
}

TEST(Adoption, RecoversAnOrderFromOurOwnTables) {
  const Workers workers(1);
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Topology whole = numbered(random_fabric(seed));
    const Routes fresh = route(whole);
    ASSERT_EQ(adopt(whole, fresh.tables).order, fresh.order) << "seed " << seed;

    const Topology topology = disturbed(whole, random);
    const Routes repaired = reroute(whole, fresh, topology).routes;
    const Routes adopted = adopt(topology, repaired.tables);
    ASSERT_TRUE(adopted.follows_order) << "seed " << seed;
    ASSERT_TRUE(adopted.tables == repaired.tables);
    ASSERT_EQ(adopted.load, repaired.load);
    ASSERT_TRUE(is_safe(whole, reroute(topology, adopted, whole).routes)) << "seed " << seed;
  }
}

TEST(Adoption, KeepsTablesThatNoOrderExplainsUntilSomethingBreaks) {
  // Each switch of a triangle passes some route on, yet those that turn the same way form no ring.
  const Topology triangle = shape("torus:dims=3,hosts=1");
  Routes routes = route(triangle);
  const auto send_via = [&](fabric::SwitchIndex from, fabric::SwitchIndex via,
                            fabric::SwitchIndex to) {
    const auto lid_of = [&](auto index) {
      return triangle.port({triangle.switches()[index], 0}).lid;
    };
    routes.tables.mutable_row(from)[lid_of(to).value] =
        routes.tables.output_port(from, lid_of(via));
  };
  send_via(0, 1, 2);
  send_via(1, 2, 0);
  routes.tables.mutable_row(1)[triangle.port(host_ports(triangle)[2]).lid.value] =
      routes.tables.output_port(1, triangle.port(host_ports(triangle)[0]).lid);
  ASSERT_TRUE(is_safe(triangle, routes));

  const Routes adopted = adopt(triangle, routes.tables);
  EXPECT_FALSE(adopted.follows_order);
  EXPECT_TRUE(reroute(triangle, adopted, triangle).routes.tables == routes.tables);

  const Topology line = without_cable(triangle, switch_cables(triangle).front());
  const Repair repair = reroute(triangle, adopted, line);
  EXPECT_TRUE(repair.order_changed && repair.routes.follows_order);
  EXPECT_TRUE(is_safe(line, repair.routes));
}

}  // namespace
}  // namespace weft::test
