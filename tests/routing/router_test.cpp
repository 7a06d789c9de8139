#include "weft/routing/router.hpp"

#include <gtest/gtest.h>

#include <set>

#include "routing/fabrics.hpp"
#include "weft/routing/repair/repair.hpp"
#include "weft/routing/unicast/link_costs.hpp"

namespace weft::test {
namespace {

using routing::route;
using routing::Routes;

NodeIndex add_node(fabric::TopologyBuilder& builder, wire::NodeType type, PortNumber ports,
                   std::uint16_t device_id = 0) {
  const Guid guid(0x1000 * (builder.draft().nodes().size() + 1));
  const NodeIndex node =
      builder.add_node({.type = type, .port_count = ports, .device_id = device_id, .guid = guid});
  builder.port({node, type == wire::NodeType::switch_node ? PortNumber{0} : PortNumber{1}}).guid =
      guid;
  return node;
}

NodeIndex add_switch(fabric::TopologyBuilder& builder, PortNumber ports) {
  return add_node(builder, wire::NodeType::switch_node, ports);
}

void add_host(fabric::TopologyBuilder& builder, PortRef at, std::uint16_t device_id = 0) {
  builder.connect(at, {add_node(builder, wire::NodeType::adapter, 1, device_id), 1});
}

TEST(Router, RandomFabricsAreSafe) {
  const Workers workers(1);
  for (std::uint64_t seed = 0; seed < 4000; ++seed) {
    const Topology bare = random_fabric(seed, seed % 20 == 0 ? 100 : 14);
    const Topology topology = with_lmc(bare, seed % 7 == 0 ? 2 : 0);
    ASSERT_TRUE(is_safe(topology, route(topology))) << "seed " << seed;
  }
}

TEST(Router, FabricsInPiecesAreSafeAndTheirLoadIsCounted) {
  const Workers workers(1);
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const Topology topology = disturbed(numbered(random_fabric(seed)), random);
    const Routes routes = route(topology);
    ASSERT_TRUE(is_safe(topology, routes)) << "seed " << seed;
    ASSERT_EQ(routes.load, counted_load(topology, routes.tables)) << "seed " << seed;
  }
}

TEST(Router, NeedsNoSwitch) {
  fabric::TopologyBuilder builder;
  add_host(builder, {add_node(builder, wire::NodeType::adapter, 1), 1});
  const Topology pair = numbered(std::move(builder).build());
  EXPECT_TRUE(is_safe(pair, route(pair)));
  EXPECT_EQ(route(Topology()).tables.switch_count(), 0);
}

TEST(Router, UsesAllOf254Ports) {
  fabric::TopologyBuilder builder;
  const NodeIndex hub = add_switch(builder, 254);
  const NodeIndex twin = add_switch(builder, 254);
  for (unsigned number = 1; number <= 254; ++number) {
    const auto port = static_cast<PortNumber>(number);
    add_host(builder, {twin, port});
    builder.connect({hub, port}, {add_switch(builder, 2), 1});
    add_host(builder, {builder.port({hub, port}).peer.node, 2});
  }
  const Topology topology = numbered(std::move(builder).build());
  EXPECT_TRUE(is_safe(topology, route(topology)));
}

TEST(Router, LongRingsAreSafe) {
  constexpr NodeIndex kSwitches = 300;
  fabric::TopologyBuilder builder;
  for (NodeIndex node = 0; node < kSwitches; ++node) add_switch(builder, 3);
  for (NodeIndex node = 0; node < kSwitches; ++node) {
    builder.connect({node, 1}, {(node + 1) % kSwitches, 2});
    add_host(builder, {node, 3});
  }
  const Topology ring = numbered(std::move(builder).build());
  EXPECT_TRUE(is_safe(ring, route(ring)));
}

TEST(Router, SkipsEndportsWithoutALid) {
  const Topology whole = shape("fat-tree:radix=4,leaves=4");
  const PortRef host = host_ports(whole).front();
  fabric::TopologyBuilder builder(whole);
  builder.port(host).lid = {};
  const Topology topology = std::move(builder).build();
  const Routes routes = route(topology);
  // The other ports are served: the only routes lost are those to this one, from every switch.
  EXPECT_EQ(verify::verify_routes(whole, routes.tables).lost_switch_routes,
            whole.switches().size());
  EXPECT_EQ(routes.tables.output_port(0, Lid()), fabric::kNoRoute);
  EXPECT_EQ(routes.tables.output_port(0, whole.port(host).lid), fabric::kNoRoute);
}

TEST(Router, AggregationNodesAreRoutedButWeighNothing) {
  fabric::TopologyBuilder builder;
  const NodeIndex left = add_switch(builder, 3);
  const NodeIndex right = add_switch(builder, 3);
  builder.connect({left, 1}, {right, 1});
  for (const NodeIndex node : {left, right}) {
    add_host(builder, {node, 2});
    add_host(builder, {node, 3}, fabric::kAggregationNodeDevice);
  }
  const Topology topology = numbered(std::move(builder).build());
  const Routes routes = route(topology);
  EXPECT_TRUE(is_safe(topology, routes));
  EXPECT_EQ(routes.load[topology.index_of({left, 1})], 1);
}

TEST(Router, ResultDependsOnNeitherNodeOrderNorThreadsNorInstructions) {
  for (const char* text : {"fat-tree:radix=16,pods=10,fail=5", "torus:dims=5x5x4,hosts=2,fail=3"}) {
    const Topology topology = shape(text);
    Random random(1);
    const Topology shuffled = with_nodes(topology, shuffled_nodes(topology, random));
    set_worker_count(1);
    routing::allow_wide_vectors(false);
    const Routes plain = route(topology);
    routing::allow_wide_vectors(true);
    const Workers workers(5);
    const Routes other = route(shuffled);
    EXPECT_EQ(plain.order, other.order) << text;
    EXPECT_TRUE(plain.tables ==
                routing::carry_over(shuffled, other.tables, topology, topology.top_lid()))
        << text;
  }
}

TEST(Router, ReachesItsBandwidth) {
  const std::vector<std::pair<const char*, double>> least = {
      {"fat-tree:radix=36,leaves=36", 0.660},
      {"fat-tree:radix=36,leaves=36,fail=2", 0.640},
      {"fat-tree:radix=36,pods=6", 0.552},
      {"fat-tree:radix=36,pods=6,fail=2", 0.530},
      {"fat-tree:radix=36,pods=6,fail=10", 0.477},
      {"dragonfly+:radix=32,groups=9", 0.533},
      {"torus:dims=6x6x6,hosts=4", 0.180},
      {"dragonfly:switches=8,hosts=4,global=4", 0.400}};
  for (const auto& [text, required] : least) {
    const Topology topology = shape(text);
    const Routes routes = route(topology);
    EXPECT_TRUE(is_safe(topology, routes)) << text;
    EXPECT_GE(bandwidth(topology, routes), required) << text;
  }
}

TEST(Router, DamagedFatTreesKeepTheShortestRoutes) {
  for (const char* text : {"fat-tree:radix=16,pods=8,fail=3", "fat-tree:radix=16,pods=16,fail=3"}) {
    const Topology topology = shape(text);
    EXPECT_EQ(verify::measure_quality(topology, route(topology).tables).stretch, 1) << text;
  }
}

TEST(Router, ASlowLinkCarriesLess) {
  const Topology even = shape("fat-tree:radix=12,leaves=12,rate=4xHDR");
  const PortRef end = switch_cables(even).front();
  const PortRef far_end = even.port(end).peer;
  const Routes before = route(even);
  for (const wire::LinkRate quarter : {wire::LinkRate{wire::LinkWidth::x1, wire::LinkSpeed::hdr},
                                       wire::LinkRate{wire::LinkWidth::x4, wire::LinkSpeed::fdr}}) {
    fabric::TopologyBuilder builder(even);
    builder.disconnect(end);
    builder.connect(end, far_end, quarter);
    const Topology topology = std::move(builder).build();
    for (const Routes& routes :
         {route(topology), routing::reroute(even, before, topology).routes}) {
      for (const PortRef exit : {end, far_end}) {
        EXPECT_LE(routes.load[even.index_of(exit)], before.load[even.index_of(exit)] * 3 / 10);
      }
    }
  }
}

TEST(Router, LoadFollowsCapacity) {
  const Topology even = shape("fat-tree:radix=36,leaves=36,rate=4xHDR");
  std::array<std::vector<PortRef>, 2> exits;  // onto fast and slow cables
  fabric::TopologyBuilder builder(even);
  for (const PortRef end : switch_cables(even)) {
    const PortRef far_end = even.port(end).peer;
    const bool is_slow =
        std::max(even.node(end.node).switch_index, even.node(far_end.node).switch_index) >= 50;
    exits[is_slow ? 1 : 0].insert(exits[is_slow ? 1 : 0].end(), {end, far_end});
    if (!is_slow) continue;
    builder.disconnect(end);
    builder.connect(end, far_end, {wire::LinkWidth::x4, wire::LinkSpeed::edr});
  }
  const Routes routes = route(std::move(builder).build());
  const auto mean_load = [&](const std::vector<PortRef>& ports) {
    double sum = 0;
    for (const PortRef exit : ports) sum += routes.load[even.index_of(exit)];
    return sum / static_cast<double>(ports.size());
  };
  EXPECT_NEAR(mean_load(exits[1]) / mean_load(exits[0]), 0.5, 0.1);
}

TEST(Router, TheLidsOfOnePortShareNoLinkInAFatTree) {
  for (const auto& [text, lmc] :
       {std::pair("fat-tree:radix=8,pods=8", 2), std::pair("fat-tree:radix=16,pods=8,fail=2", 1),
        std::pair("fat-tree:radix=36,leaves=9,fail=5", 2)}) {
    const Topology topology = with_lmc(shape(text), lmc);
    const Routes routes = route(topology);
    const std::vector<PortRef> hosts = host_ports(topology);
    for (const PortRef to : hosts) {
      for (const PortRef from : {hosts.front(), hosts.back()}) {
        std::set<PortRef> taken;
        for (unsigned offset = 0; offset < 1U << lmc; ++offset) {
          const Path path = follow(topology, routes.tables, topology.attachment(from).node,
                                   Lid(topology.port(to).lid.value + offset));
          for (const PortRef exit : path.exits) ASSERT_TRUE(taken.insert(exit).second) << text;
        }
      }
    }
  }
}

}  // namespace
}  // namespace weft::test
