#include <gtest/gtest.h>

#include <set>

#include "support/random_fabric.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/multicast_router.hpp"
#include "weft/routing/router.hpp"
#include "weft/verify/multicast_verifier.hpp"

namespace weft::routing {
namespace {

using fabric::Audiences;
using fabric::MulticastTrees;
using fabric::PortRef;
using fabric::Topology;

Audiences random_audiences(const Topology& topology, Random& random, std::size_t count) {
  Audiences audiences;
  for (std::size_t offset = 0; offset < count; ++offset) {
    fabric::Audience& audience = audiences[fabric::multicast_lid(offset)];
    const double share = 1.0 / static_cast<double>(random.between(1, 8));
    for (const PortRef endport : topology.endports()) {
      if (!random.chance(endport.number == 0 ? share / 10 : share)) continue;
      (random.chance(0.2) ? audience.senders : audience.receivers)
          .push_back(topology.attachment(endport));
    }
    std::ranges::sort(audience.receivers);
    std::ranges::sort(audience.senders);
  }
  return audiences;
}

Audiences all_hosts_in(const Topology& topology, std::size_t groups) {
  fabric::Audience audience;
  for (const PortRef endport : topology.endports()) {
    if (endport.number != 0) audience.receivers.push_back(topology.attachment(endport));
  }
  std::ranges::sort(audience.receivers);
  Audiences audiences;
  for (std::size_t i = 0; i < groups; ++i) audiences[fabric::multicast_lid(i)] = audience;
  return audiences;
}

std::vector<PortRef> trunks_of(const Topology& topology, const std::vector<PortRef>& ports) {
  std::vector<PortRef> trunks = ports;
  std::erase_if(trunks, [&](PortRef port) {
    const PortRef far = topology.port(port).peer;
    return !far || !topology.node(far.node).is_switch();
  });
  return trunks;
}

Topology with_cable_cut(const Topology& topology, PortRef end) {
  fabric::TopologyBuilder builder(topology);
  builder.disconnect(end);
  return std::move(builder).build();
}

void expect_sound_trees(const Topology& topology, const Routes& routes, const MulticastTrees& trees,
                        const Audiences& audiences) {
  const auto verdict =
      verify::MulticastVerifier(topology, routes.tables).judge(topology, trees, audiences);
  EXPECT_TRUE(verdict.exact());
  EXPECT_TRUE(verdict.loop_free());
  // No branch ends at a switch without a member.
  for (const auto& [mlid, ports] : trees) {
    std::map<fabric::NodeIndex, unsigned> uses;
    for (const PortRef port : ports) ++uses[port.node];
    for (const PortRef port : audiences.at(mlid).senders) ++uses[port.node];
    for (const PortRef port : trunks_of(topology, ports)) EXPECT_GE(uses[port.node], 2U);
  }
}

TEST(MulticastRouter, ServesAnyCablingAndFollowsAnyChange) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Topology topology = test::numbered(test::random_fabric(seed, 20));
    MulticastTrees trees;
    for (int step = 0; step < 3; ++step) {
      const Routes routes = route(topology);
      const Audiences audiences = random_audiences(topology, random, random.between(1, 6));
      trees = route_multicast(topology, routes.order, audiences, trees);
      expect_sound_trees(topology, routes, trees, audiences);
      EXPECT_EQ(route_multicast(topology, routes.order, audiences, trees), trees);
      if (trees.empty()) continue;
      const std::vector<PortRef> trunks = trunks_of(topology, trees.begin()->second);
      if (!trunks.empty()) topology = with_cable_cut(topology, trunks[random.below(trunks.size())]);
    }
  }
}

TEST(MulticastRouter, MakesTreesOfWhateverItFinds) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Topology topology = test::numbered(test::random_fabric(seed));
    MulticastTrees junk;
    for (const fabric::NodeIndex node : topology.switches()) {
      for (PortNumber port = 0; port <= topology.node(node).port_count; ++port) {
        for (std::size_t offset = 0; offset < 4; ++offset) {
          if (random.chance(0.6)) junk[fabric::multicast_lid(offset)].push_back({node, port});
        }
      }
    }
    const Routes routes = route(topology);
    const Audiences audiences = random_audiences(topology, random, 3);
    expect_sound_trees(topology, routes, route_multicast(topology, routes.order, audiences, junk),
                       audiences);
  }
}

TEST(MulticastRouter, SpreadsGroupsOverTheSpinesInSmallestTrees) {
  const Topology topology = test::numbered(fabric::load_fabric("fat-tree:radix=8,pods=4").value());
  const Routes routes = route(topology);
  const Audiences audiences = all_hosts_in(topology, 64);
  const MulticastTrees trees = route_multicast(topology, routes.order, audiences);
  expect_sound_trees(topology, routes, trees, audiences);

  std::map<PortRef, unsigned> groups_on;
  for (const auto& [mlid, ports] : trees) {
    // 16 leaves, a switch in each of the 4 pods, and one core.
    EXPECT_EQ(trunks_of(topology, ports).size(), 2U * 20);
    for (const PortRef port : trunks_of(topology, ports)) ++groups_on[port];
  }
  // A leaf has 4 uplinks.
  for (const auto& [port, groups] : groups_on) EXPECT_LE(groups, 64U / 4 + 2);
}

TEST(MulticastRouter, MendsOnlyWhatACutBroke) {
  const Topology whole = test::numbered(fabric::load_fabric("fat-tree:radix=8,pods=4").value());
  const std::vector<Guid> order = route(whole).order;
  const Audiences audiences = all_hosts_in(whole, 8);
  const MulticastTrees before = route_multicast(whole, order, audiences);
  for (const PortRef cut : trunks_of(whole, before.begin()->second)) {
    const MulticastTrees after =
        route_multicast(with_cable_cut(whole, cut), order, audiences, before);
    for (const auto& [mlid, ports] : before) {
      std::vector<PortRef> changed;
      std::ranges::set_symmetric_difference(ports, after.at(mlid), std::back_inserter(changed));
      // At most two links go, and four come.
      EXPECT_LE(changed.size(), std::ranges::binary_search(ports, cut) ? 12U : 0U);
    }
  }
}

TEST(MulticastRouter, LeavesAndAvoidsSwitchesThatCannotBeWritten) {
  const Topology topology = test::numbered(fabric::load_fabric("fat-tree:radix=8,pods=4").value());
  const Routes routes = route(topology);
  const MulticastTrees first = route_multicast(topology, routes.order, all_hosts_in(topology, 1));
  const fabric::Audience everyone = all_hosts_in(topology, 1).begin()->second;
  std::set<fabric::NodeIndex> spines;
  for (const PortRef port : first.begin()->second) spines.insert(port.node);
  for (const PortRef port : everyone.receivers) spines.erase(port.node);

  MulticastLimits limits{.writable = std::vector<std::size_t>(topology.switches().size(), 1024)};
  for (const auto node : spines) limits.writable[topology.node(node).switch_index] = 0;
  const Audiences audiences = all_hosts_in(topology, 12);
  const MulticastTrees trees = route_multicast(topology, routes.order, audiences, first, limits);
  expect_sound_trees(topology, routes, trees, audiences);
  EXPECT_EQ(trees.begin()->second, first.begin()->second);
  for (const auto& [mlid, ports] : trees) {
    if (mlid == kFirstMulticastLid) continue;
    for (const PortRef port : ports) EXPECT_FALSE(spines.contains(port.node));
  }
}

TEST(MulticastRouter, AvoidsLinksTooNarrowForTheGroup) {
  const Topology topology = test::numbered(fabric::load_fabric("fat-tree:radix=8,pods=4").value());
  const Routes routes = route(topology);
  Audiences audiences = all_hosts_in(topology, 1);
  audiences.begin()->second.mtu = wire::Mtu::bytes_4096;
  const auto usual =
      trunks_of(topology, route_multicast(topology, routes.order, audiences).begin()->second);

  MulticastLimits limits{.mtus = std::vector(topology.port_count(), wire::Mtu::bytes_4096)};
  for (const PortRef port : usual) limits.mtus[topology.index_of(port)] = wire::Mtu::bytes_2048;
  const MulticastTrees trees = route_multicast(topology, routes.order, audiences, {}, limits);
  expect_sound_trees(topology, routes, trees, audiences);
  for (const PortRef port : trees.begin()->second) {
    EXPECT_FALSE(std::ranges::binary_search(usual, port));
  }
}

}  // namespace
}  // namespace weft::routing
