#include "weft/verify/quality.hpp"

#include <gmock/gmock.h>

#include "verify/simple_routes.hpp"

namespace weft::verify {
namespace {

TEST(Quality, OfAPerfectTwoLevelTree) {
  const fabric::Topology tree = test::shape("fat-tree:radix=36,leaves=36");
  const Quality quality = measure_quality(tree, test::shortest_routes(tree));
  EXPECT_EQ(quality.max_link_load, 35 * 18);
  EXPECT_DOUBLE_EQ(quality.mean_link_load, 35 * 18);
  EXPECT_DOUBLE_EQ(quality.stretch, 1);
  EXPECT_NEAR(quality.bandwidth, 0.664, 0.002);
}

TEST(Quality, CountsADetour) {
  const fabric::Topology triangle = test::shape("torus:dims=3,hosts=1");
  fabric::ForwardingTables tables = test::shortest_routes(triangle);
  const Lid lid = triangle.port({test::node_called(triangle, "node1 mlx5_0"), 1}).lid;
  tables.mutable_row(0)[lid.value] = 3;
  const Quality quality = measure_quality(triangle, tables);
  EXPECT_DOUBLE_EQ(quality.stretch, 7.0 / 6);
  EXPECT_EQ(quality.max_link_load, 2);
  EXPECT_EQ(triangle.name(quality.busiest_exit), "switch0 port 3");
}

TEST(Quality, WeighsLinksByTheirRates) {
  const fabric::Topology even = test::shape("torus:dims=3,hosts=1,rate=4xHDR");
  const fabric::ForwardingTables tables = test::shortest_routes(even);
  EXPECT_DOUBLE_EQ(measure_quality(even, tables).weighted_bandwidth, 1);
  // Of three flows, one crosses a cable between switches, and two use the cable of a host.
  for (const auto& [port, share] : {std::pair<PortNumber, double>(2, 0.75), {1, 0.5}}) {
    const fabric::PortRef end{even.switches().front(), port};
    fabric::TopologyBuilder builder(even);
    builder.disconnect(end);
    builder.connect(end, even.port(end).peer, {wire::LinkWidth::x1, wire::LinkSpeed::hdr});
    const Quality quality = measure_quality(std::move(builder).build(), tables);
    EXPECT_DOUBLE_EQ(quality.bandwidth, 1);
    EXPECT_DOUBLE_EQ(quality.weighted_bandwidth, share);
  }
}

TEST(Quality, ALostFlowHasNoBandwidth) {
  const fabric::Topology one_switch = test::shape("torus:dims=1,hosts=4");
  fabric::ForwardingTables tables = test::shortest_routes(one_switch);
  EXPECT_DOUBLE_EQ(measure_quality(one_switch, tables).bandwidth, 1);
  tables.mutable_row(0)[one_switch.port({0, 1}).lid.value] = fabric::kNoRoute;
  EXPECT_DOUBLE_EQ(measure_quality(one_switch, tables).bandwidth, 0.75);
}

}  // namespace
}  // namespace weft::verify
