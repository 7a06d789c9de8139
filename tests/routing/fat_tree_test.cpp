#include "weft/routing/unicast/fat_tree.hpp"

#include <gtest/gtest.h>

#include "routing/fabrics.hpp"
#include "weft/fabric/blueprint.hpp"
#include "weft/routing/repair/repair.hpp"

namespace weft::test {
namespace {

bool is_fat_tree(const Topology& topology) {
  const routing::SwitchGraph graph(topology);
  return routing::FatTree::recognise(topology, graph).has_value();
}

/// The most flows on one link, in any shift of the host order.
std::size_t worst_contention(const Topology& topology, const routing::Routes& routes) {
  std::vector<PortRef> hosts = routing::socket_order(topology);
  for (PortRef& host : hosts) host = topology.port(host).peer;
  EXPECT_EQ(hosts.size() - std::ranges::count(hosts, PortRef{}), host_ports(topology).size());
  std::size_t worst = 0;
  for (std::size_t shift = 1; shift < hosts.size(); ++shift) {
    std::vector<std::size_t> flows(topology.port_count());
    for (std::size_t from = 0; from < hosts.size(); ++from) {
      const PortRef to = hosts[(from + shift) % hosts.size()];
      if (!hosts[from] || !to) continue;
      const Path path = follow(topology, routes.tables, topology.attachment(hosts[from]).node,
                               topology.port(to).lid);
      for (const PortRef exit : path.exits)
        worst = std::max(worst, ++flows[topology.index_of(exit)]);
    }
  }
  return worst;
}

/// Of two to four tiers, with parallel cables and spare uplinks.
Topology random_fat_tree(Random& random) {
  using Group = fabric::Blueprint::Group;
  fabric::Blueprint plan;
  const std::size_t tiers = random.between(2, 4);
  const std::size_t hosts = random.between(1, tiers == 4 ? 2 : 4);
  std::vector<std::size_t> children(tiers - 1);
  std::size_t leaves = 1;
  for (std::size_t& count : children) leaves *= count = random.between(2, tiers == 2 ? 7 : 3);

  std::vector<Group> subtrees;  // the top switches of each
  for (const auto leaf : plan.add_switches("leaf", leaves, hosts)) subtrees.push_back({leaf});
  std::size_t downlinks = hosts;
  for (const std::size_t count : children) {
    const std::size_t cables = random.between(1, 2);
    const std::size_t parents = (downlinks + cables - 1) / cables + random.below(3);
    std::vector<Group> larger(subtrees.size() / count);
    for (std::size_t i = 0; i < larger.size(); ++i) {
      for (std::size_t plane = 0; plane < subtrees[0].size(); ++plane) {
        Group lower;
        for (std::size_t child = 0; child < count; ++child)
          lower.push_back(subtrees[i * count + child][plane]);
        const Group upper = plan.add_switches("switch", parents);
        plan.cable_each_to_each(lower, upper, cables);
        larger[i].insert(larger[i].end(), upper.begin(), upper.end());
      }
    }
    subtrees = larger;
    downlinks = count * cables;
  }
  return numbered(plan.build(20, {wire::LinkWidth::x4, wire::LinkSpeed::hdr}));
}

TEST(FatTree, NoShiftContendsInARandomOne) {
  const Workers workers(1);
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    const Topology topology = with_lmc(random_fat_tree(random), seed % 3);
    ASSERT_TRUE(is_fat_tree(topology)) << "seed " << seed;
    const routing::Routes routes = routing::route(topology);
    ASSERT_TRUE(is_safe(topology, routes)) << "seed " << seed;
    ASSERT_EQ(routes.load, counted_load(topology, routes.tables)) << "seed " << seed;
    ASSERT_EQ(worst_contention(topology, routes), 1) << "seed " << seed;
  }
}

TEST(FatTree, NoShiftContendsWhereRoundsDoNotComeOutEven) {
  for (const char* text :
       {"fat-tree:radix=16,pods=3,hosts=7,leaves=5", "fat-tree:radix=36,leaves=7,hosts=11",
        "fat-tree:radix=12,pods=3,hosts=5"}) {
    const Topology topology = shape(text);
    EXPECT_EQ(worst_contention(topology, routing::route(topology)), 1) << text;
  }
}

TEST(FatTree, SpareUplinksAreUsed) {
  const Topology topology = shape("fat-tree:radix=16,pods=4,hosts=4");
  const routing::Routes routes = routing::route(topology);
  for (const PortRef end : switch_cables(topology)) {
    if (topology.node(end.node).description.starts_with("leaf")) {
      EXPECT_GT(routes.load[topology.index_of(end)], 0);
    }
  }
}

TEST(FatTree, ADisturbedOneIsSafeWhetherOrNotItIsRecognised) {
  const Workers workers(1);
  std::size_t recognised = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Topology whole = random_fat_tree(random);
    fabric::TopologyBuilder builder(whole);
    const std::vector<PortRef> cables = switch_cables(whole);
    const PortRef a = cables[random.below(cables.size())];
    const PortRef b = cables[random.below(cables.size())];
    if (seed % 4 != 0 && a != b) {
      builder.disconnect(a);
      builder.disconnect(b);
      builder.connect(a, whole.port(b).peer, whole.port(a).rate);
      builder.connect(b, whole.port(a).peer, whole.port(a).rate);
    } else {
      builder.disconnect(host_ports(whole)[random.below(host_ports(whole).size())]);
    }
    const Topology topology = std::move(builder).build();
    recognised += is_fat_tree(topology) ? 1 : 0;
    const routing::Routes routes = routing::route(topology);
    ASSERT_TRUE(is_safe(topology, routes)) << "seed " << seed;
    ASSERT_EQ(routes.load, counted_load(topology, routes.tables)) << "seed " << seed;
  }
  EXPECT_GT(recognised, 20);
  EXPECT_LT(recognised, 180);
}

TEST(FatTree, AbsentHostsAddToTheLoadOfNoLink) {
  const Topology whole = shape("fat-tree:radix=16,leaves=16");
  fabric::TopologyBuilder builder(whole);
  for (std::size_t nth = 0; nth < 5; ++nth) builder.disconnect(host_ports(whole)[nth]);
  EXPECT_LE(std::ranges::max(routing::route(std::move(builder).build()).load),
            std::ranges::max(routing::route(whole).load));
}

TEST(FatTree, NoShiftContendsWhereSocketsAreEmptyOrAreFilledLater) {
  for (const char* text : {"fat-tree:radix=12,leaves=12", "fat-tree:radix=8,pods=5"}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Random random(seed);
      const Topology whole = shape(text);
      const std::vector<PortRef> hosts = host_ports(whole);
      const NodeIndex bare_leaf =
          seed % 2 == 0 ? whole.attachment(hosts[seed]).node : fabric::kNone;
      fabric::TopologyBuilder builder(whole);
      for (const PortRef host : hosts) {
        if (random.chance(0.15) || whole.attachment(host).node == bare_leaf)
          builder.disconnect(host);
      }
      const Topology some = std::move(builder).build();
      const routing::Routes routes = routing::route(some);
      ASSERT_TRUE(is_safe(some, routes));
      EXPECT_EQ(routes.load, counted_load(some, routes.tables));
      EXPECT_EQ(worst_contention(some, routes), 1) << text << ", seed " << seed;
      EXPECT_EQ(routing::reroute(some, routes, whole).routes.tables, routing::route(whole).tables);
    }
  }
}

TEST(FatTree, ACableThatComesBackRestoresTheTables) {
  for (const std::uint8_t lmc : {0, 2}) {
    const Topology whole = with_lmc(shape("fat-tree:radix=12,pods=4"), lmc);
    const routing::Routes first = routing::route(whole);
    const std::vector<PortRef> cables = switch_cables(whole);
    for (std::size_t nth = 0; nth < cables.size(); nth += 17) {
      fabric::TopologyBuilder builder(whole);
      builder.disconnect(cables[nth]);
      const Topology damaged = std::move(builder).build();
      const routing::Routes mended = routing::reroute(whole, first, damaged).routes;
      const routing::Routes restored = routing::reroute(damaged, mended, whole).routes;
      EXPECT_EQ(restored.load, first.load) << nth;
      EXPECT_EQ(worst_contention(whole, restored), 1) << nth;
    }
  }
}

TEST(FatTree, WithLmcACableThatComesBackIsNotSwampedByBaseLids) {
  const Topology before = with_lmc(shape("fat-tree:radix=24,leaves=24,fail=1"), 1);
  fabric::TopologyBuilder builder(before);
  builder.disconnect(switch_cables(before).front());
  const Topology damaged = std::move(builder).build();
  const routing::Routes mended = routing::reroute(before, routing::route(before), damaged).routes;
  const routing::Routes restored = routing::reroute(damaged, mended, before).routes;
  EXPECT_LE(worst_contention(before, restored), 3);
  EXPECT_EQ(restored.load, counted_load(before, restored.tables));
}

TEST(FatTree, ARepairSharesTheBlocksThatItLeavesAlone) {
  const Topology whole = shape("fat-tree:radix=12,pods=4");
  const routing::Routes first = routing::route(whole);
  fabric::TopologyBuilder builder(whole);
  builder.disconnect(switch_cables(whole).back());
  const routing::Routes mended = routing::reroute(whole, first, std::move(builder).build()).routes;
  EXPECT_TRUE(first.tables == routing::route(whole).tables);
  for (fabric::SwitchIndex index = 0; index < first.tables.switch_count(); ++index) {
    for (std::size_t block = 0; block < first.tables.block_count(); ++block) {
      const auto before = first.tables.block(index, block);
      const auto after = mended.tables.block(index, block);
      EXPECT_EQ(before.data() == after.data(), std::ranges::equal(before, after));
    }
  }
}

}  // namespace
}  // namespace weft::test
