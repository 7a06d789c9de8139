#include <gtest/gtest.h>

#include "routing/fabrics.hpp"
#include "weft/routing/lanes/router.hpp"
#include "weft/routing/write_schedule.hpp"

namespace weft::test {
namespace {

routing::Routes route_on(const Topology& topology, unsigned lanes) {
  return routing::route(topology, lanes_by_input(topology, lanes));
}

TEST(LaneRouter, RandomFabricsStaySafeThroughAnyChange) {
  const Workers workers(1);
  std::size_t needed_lanes = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Topology whole = numbered(random_fabric(seed, 30));
    Topology previous = whole;
    // Lanes are offered to all of them, whether or not they would gain.
    routing::Routes routes{.tables = {whole.switches().size(), whole.top_lid()},
                           .lanes = fabric::LaneMap(whole)};
    for (unsigned round = 0; round < 3; ++round) {
      const Topology topology = disturbed(whole, random);
      std::vector<std::uint8_t> lanes(topology.port_count());
      for (std::uint8_t& count : lanes) count = random.between(1, 2 + seed % 14);
      routes = reroute(previous, routes, topology, lanes_by_input(topology, lanes)).routes;
      ASSERT_TRUE(is_safe(topology, routes)) << "seed " << seed;
      ASSERT_EQ(routes.load, counted_load(topology, routes.tables)) << "seed " << seed;
      needed_lanes += verify::verify_routes(topology, routes.tables).any_credit_loop ? 1 : 0;
      previous = topology;
    }
  }
  EXPECT_GT(needed_lanes, 100);
}

TEST(LaneRouter, ReachesItsBandwidth) {
  for (const auto& [text, required] : {std::pair("torus:dims=6x6x6,hosts=4", 0.199),
                                       std::pair("dragonfly:switches=8,hosts=4,global=4", 0.463)}) {
    const Topology topology = shape(text);
    const routing::Routes routes = route_on(topology, 8);
    EXPECT_TRUE(is_safe(topology, routes)) << text;
    EXPECT_GE(bandwidth(topology, routes), required) << text;
  }
}

TEST(LaneRouter, FewerLanesMeanLongerRoutes) {
  const Topology topology = shape("torus:dims=7x7,hosts=1");
  const auto stretch_on = [&](unsigned lanes) {
    const routing::Routes routes = route_on(topology, lanes);
    EXPECT_TRUE(is_safe(topology, routes)) << lanes;
    EXPECT_LE(routes.lanes.lanes_used(), lanes);
    return verify::measure_quality(topology, routes.tables).stretch;
  };
  EXPECT_GT(stretch_on(1), stretch_on(8));
  EXPECT_GT(stretch_on(2), stretch_on(8));
}

TEST(LaneRouter, AFatTreeNeedsNoLanes) {
  const Topology topology = shape("fat-tree:radix=8,pods=4");
  const routing::Routes routes = route_on(topology, 8);
  EXPECT_TRUE(routes.lanes.empty());
  EXPECT_TRUE(routes.tables == routing::route(topology).tables);
}

TEST(LaneRouter, ResultDoesNotDependOnNodeOrder) {
  const Topology topology = shape("torus:dims=5x5,hosts=2,fail=4");
  Random random(1);
  const Topology shuffled = with_nodes(topology, shuffled_nodes(topology, random));
  const routing::Routes routes = route_on(topology, 4);
  ASSERT_FALSE(routes.lanes.empty());
  EXPECT_TRUE(routes.tables == routing::carry_over(shuffled, route_on(shuffled, 4).tables, topology,
                                                   topology.top_lid()));
}

TEST(LaneRouter, ALostCableMovesFewEntries) {
  const Topology whole = shape("torus:dims=5x5,hosts=2");
  const routing::Routes before = route_on(whole, 8);
  const std::vector<PortRef> cables = switch_cables(whole);
  std::size_t moved = 0;
  for (const PortRef cable : cables) {
    const Topology rest = without_cable(whole, cable);
    const routing::Routes after = reroute(whole, before, rest, lanes_by_input(rest, 8)).routes;
    ASSERT_TRUE(is_safe(rest, after));
    EXPECT_EQ(routing::schedule_writes(rest, before.tables, after).paused_entries, 0);
    for (fabric::SwitchIndex index = 0; index < whole.switches().size(); ++index) {
      for (std::size_t lid = 0; lid <= whole.top_lid().value; ++lid)
        moved += before.tables.row(index)[lid] != after.tables.row(index)[lid] ? 1 : 0;
    }
  }
  EXPECT_LT(moved / cables.size(), whole.switches().size() * whole.endports().size() / 20);
}

TEST(LaneRouter, AReturningCableCarriesTrafficAgain) {
  const Topology whole = shape("torus:dims=5x5,hosts=2");
  const routing::Routes before = route_on(whole, 8);
  for (const PortRef cable : switch_cables(whole)) {
    const Topology rest = without_cable(whole, cable);
    const routing::Routes without = reroute(whole, before, rest, lanes_by_input(rest, 8)).routes;
    const routing::Routes after = reroute(rest, without, whole, before.lanes).routes;
    for (const PortRef end : {cable, whole.port(cable).peer})
      EXPECT_GT(after.load[whole.index_of(end)], before.load[whole.index_of(end)] / 2);
  }
}

}  // namespace
}  // namespace weft::test
