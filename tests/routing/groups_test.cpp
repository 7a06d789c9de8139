#include "weft/routing/adaptive/groups.hpp"

#include <gtest/gtest.h>

#include "support/random_fabric.hpp"
#include "weft/fabric/fault.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/repair/repair.hpp"
#include "weft/verify/cycles.hpp"
#include "weft/verify/group_verifier.hpp"
#include "weft/verify/quality.hpp"

namespace weft::routing {
namespace {

/// Entry by entry, as the verifier does not.
bool choices_close_a_loop(const Topology& topology, const ForwardingTables& tables,
                          const fabric::PortGroups& groups) {
  const auto exits = [&](NodeIndex node, Lid lid) {
    const SwitchIndex index = topology.node(node).switch_index;
    const auto* run = groups[index].find(lid);
    std::vector<PortRef> found;
    for (const PortRef port : topology.sockets(node)) {
      if (topology.is_trunk(port) &&
          (tables.output_port(index, lid) == port.number ||
           (run != nullptr && groups[index].groups[run->group].has(port.number))))
        found.push_back(port);
    }
    return found;
  };
  std::vector<std::vector<std::uint32_t>> waits(topology.port_count());
  for (const PortRef endport : topology.endports()) {
    const Lid lid = topology.port(endport).lid;
    for (const NodeIndex node : topology.switches()) {
      for (const PortRef exit : exits(node, lid)) {
        for (const PortRef next : exits(topology.port(exit).peer.node, lid))
          waits[topology.index_of(exit)].push_back(topology.index_of(next));
      }
    }
  }
  return !verify::any_cycle(waits.size(), [&](std::uint32_t of) {
            return [&next = waits[of], i = std::size_t{0}]() mutable {
              return i < next.size() ? next[i++] : fabric::kNone;
            };
          }).empty();
}

TEST(AdaptiveGroups, AreSafeOnAnyCablingAlsoAfterRepairs) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    Topology topology = test::numbered(test::random_fabric(seed, 20));
    Routes routes = route(topology);
    for (int loss = 0; loss < 4; ++loss) {
      const fabric::PortGroups groups = derive_groups(topology, routes);
      ASSERT_TRUE(verify::verify_groups(topology, routes.tables, groups).safe()) << seed;
      ASSERT_FALSE(choices_close_a_loop(topology, routes.tables, groups)) << seed;
      std::vector<PortRef> trunks = fabric::list_cables(topology);
      std::erase_if(trunks, [&](PortRef end) { return !topology.is_trunk(end); });
      if (trunks.empty()) break;
      fabric::TopologyBuilder builder(topology);
      builder.disconnect(trunks[random.below(trunks.size())]);
      Topology rest = std::move(builder).build();
      routes = reroute(topology, routes, rest).routes;
      topology = std::move(rest);
    }
  }
}

TEST(AdaptiveGroups, AreFoundWantingJustWhenAPlantedMemberClosesALoopOrLeadsNowhere) {
  std::array<unsigned, 2> outcomes{};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Topology topology = test::numbered(test::random_fabric(seed, 30));
    const Routes routes = route(topology);
    fabric::PortGroups groups = derive_groups(topology, routes);
    const SwitchIndex index = random.below(groups.size());
    if (groups[index].groups.empty()) continue;
    const NodeIndex node = topology.switches()[index];
    const PortRef planted{
        node, static_cast<PortNumber>(random.between(1, topology.node(node).port_count))};
    groups[index].groups.back().add(planted.number);
    const verify::GroupVerdict verdict = verify::verify_groups(topology, routes.tables, groups);
    const bool has_loop = choices_close_a_loop(topology, routes.tables, groups);
    EXPECT_EQ(verdict.credit_loop.empty(), !has_loop) << seed;
    EXPECT_EQ(verdict.dead_ends == 0, topology.is_trunk(planted)) << seed;
    ++outcomes.at(has_loop ? 1 : 0);
  }
  EXPECT_GT(std::ranges::min(outcomes), 10U);
}

struct AdaptiveTree : testing::Test {
  Topology topology = test::numbered(fabric::load_fabric("fat-tree:radix=8,pods=4").value());
  Routes routes = route(topology);
};

TEST_F(AdaptiveTree, GainsBandwidthAndWithoutGroupsHasThatOfItsStaticRoutes) {
  const double plain = verify::measure_quality(topology, routes.tables).bandwidth;
  EXPECT_GT(
      verify::measure_adaptive_bandwidth(topology, routes.tables, derive_groups(topology, routes)),
      1.3 * plain);
  EXPECT_NEAR(verify::measure_adaptive_bandwidth(topology, routes.tables,
                                                 derive_groups(topology, routes, 0)),
              plain, 0.01);
}

TEST_F(AdaptiveTree, LeavesOutAMuchSlowerPort) {
  const NodeIndex leaf = fabric::find_node(topology, "leaf0").value();
  const PortRef uplink{leaf, 5};
  fabric::TopologyBuilder builder(topology);
  builder.port(uplink).rate.width = builder.port(topology.port(uplink).peer).rate.width =
      wire::LinkWidth::x1;
  const Topology slowed = std::move(builder).build();
  EXPECT_EQ(derive_groups(slowed, routes)[topology.node(leaf).switch_index].groups.front().list(),
            (std::vector<PortNumber>{6, 7, 8}));
}

}  // namespace
}  // namespace weft::routing
