#include "weft/verify/verifier.hpp"

#include <gmock/gmock.h>

#include "verify/simple_routes.hpp"

namespace weft::verify {
namespace {

using fabric::ForwardingTables;
using fabric::Topology;
using fabric::TopologyBuilder;
using testing::HasSubstr;

/// leaf0 to leaf2 have two hosts each, on ports 1 and 2, and port 3 goes to spine0.
class SmallTree : public testing::Test {
 protected:
  Lid lid_of(std::string_view host) const {
    return topology.port({test::node_called(topology, host), 1}).lid;
  }
  void plant(std::string_view at, Lid lid, PortNumber port) {
    tables.mutable_row(topology.node(test::node_called(topology, at)).switch_index)[lid.value] =
        port;
  }
  std::string only_break() const {
    const Verdict verdict = verify_routes(topology, tables);
    EXPECT_FALSE(verdict.safe());
    EXPECT_FALSE(verdict.any_credit_loop);
    return verdict.break_count == 1 ? describe(verdict.worst_breaks[0], topology)
                                    : summary(verdict);
  }

  Topology topology = test::shape("fat-tree:radix=3,leaves=3,hosts=2");
  ForwardingTables tables = test::shortest_routes(topology);
};

TEST_F(SmallTree, IsSafe) {
  const Verdict verdict = verify_routes(topology, tables);
  EXPECT_TRUE(verdict.safe());
  EXPECT_EQ(summary(verdict), "every route arrives, no credit loop");
}

TEST_F(SmallTree, NamesAMissingEntry) {
  plant("spine0", lid_of("node0 mlx5_0"), fabric::kNoRoute);
  plant("spine0", lid_of("node1 mlx5_0"), fabric::kNoRoute);
  EXPECT_EQ(only_break(),
            "spine0 has no entry for node0 mlx5_0 (LID 2) and 1 other LID: 8 host pairs and 6 "
            "switch routes lost");
}

TEST_F(SmallTree, NamesAPortThatDoesNotExist) {
  plant("leaf1", lid_of("node0 mlx5_0"), 9);
  EXPECT_THAT(only_break(),
              HasSubstr("to port 9, which does not exist: 2 host pairs and 1 switch"));
}

TEST_F(SmallTree, NamesAPulledCable) {
  TopologyBuilder builder(topology);
  builder.disconnect({test::node_called(topology, "node3 mlx5_0"), 1});
  topology = std::move(builder).build();
  plant("leaf1", lid_of("node0 mlx5_0"), 2);
  EXPECT_THAT(only_break(), HasSubstr("to port 2, which has no link: 1 host pair and"));
}

TEST_F(SmallTree, NamesTheWrongHost) {
  plant("leaf0", lid_of("node0 mlx5_0"), 2);
  EXPECT_THAT(only_break(), HasSubstr("to node1 mlx5_0, on port 2: 5 host pairs and 4 switch"));
}

TEST_F(SmallTree, NamesASwitchThatKeepsAnothersPackets) {
  plant("leaf2", lid_of("node0 mlx5_0"), 0);
  EXPECT_THAT(only_break(), HasSubstr("leaf2 delivers packets for node0 mlx5_0 (LID 2) to itself"));
}

TEST_F(SmallTree, NamesAForwardingLoop) {
  plant("spine0", lid_of("node0 mlx5_0"), 2);
  EXPECT_THAT(only_break(), HasSubstr("round a forwarding loop, by port 2 to leaf1: 4 host pairs"));
}

TEST_F(SmallTree, TablesThatEndTooSoonLoseTheHigherLids) {
  tables = ForwardingTables(4, Lid(1));
  EXPECT_EQ(summary(verify_routes(topology, tables)),
            "30 host pairs and 40 switch routes lost, no credit loop");
}

TEST_F(SmallTree, FindsMissingAndDuplicateLids) {
  TopologyBuilder builder(topology);
  builder.port({test::node_called(topology, "node5 mlx5_0"), 1}).lid = lid_of("node0 mlx5_0");
  builder.port({test::node_called(topology, "node4 mlx5_0"), 1}).lid = kPermissiveLid;
  const Verdict verdict = verify_routes(std::move(builder).build(), tables);
  EXPECT_EQ(summary(verdict),
            "1 port without a LID, 1 duplicate LID, 10 host pairs and 8 switch routes lost, no "
            "credit loop");
  EXPECT_EQ(verdict.lid_faults.duplicate_examples.at(0).lid, lid_of("node0 mlx5_0"));
}

TEST_F(SmallTree, FollowsEveryLidOfARange) {
  std::vector<Lid> lids;
  for (std::size_t i = 1; i <= topology.endports().size(); ++i) lids.emplace_back(i * 32);
  topology = topology.with_lids(lids, 2);
  tables = test::shortest_routes(topology);
  EXPECT_TRUE(verify_routes(topology, tables).safe());
  plant("leaf1", Lid(34), fabric::kNoRoute);
  plant("leaf1", Lid(35), fabric::kNoRoute);
  EXPECT_THAT(only_break(),
              HasSubstr("(LID 34) and 1 other LID: 2 host pairs and 2 switch routes"));
}

TEST_F(SmallTree, ExpectsNoRouteBetweenIslands) {
  TopologyBuilder builder(topology);
  builder.disconnect({test::node_called(topology, "leaf0"), 3});
  topology = std::move(builder).build();
  EXPECT_TRUE(verify_routes(topology, tables).safe());
  EXPECT_TRUE(verify_routes(topology, test::shortest_routes(topology)).safe());
}

TEST(Verifier, HostsBackToBackNeedOnlyLids) {
  TopologyBuilder builder;
  const auto a = builder.add_node({.port_count = 1, .guid = Guid(1)});
  const auto b = builder.add_node({.port_count = 1, .guid = Guid(2)});
  builder.connect({a, 1}, {b, 1});
  const Topology pair = std::move(builder).build();
  EXPECT_EQ(verify_routes(pair, {}).lid_faults.missing, 2);
  EXPECT_TRUE(verify_routes(test::numbered(pair), {}).safe());
}

TEST(Verifier, FindsTheCreditLoopRoundARing) {
  const Topology ring = test::shape("torus:dims=5,hosts=1");
  const Verdict verdict = verify_routes(ring, test::shortest_routes(ring));
  EXPECT_EQ(summary(verdict), "every route arrives, a credit loop between hosts");
  EXPECT_EQ(verdict.credit_loop.size(), 5);
}

TEST(Verifier, TellsALoopThatNeedsSwitchTraffic) {
  // Each spine reaches the other through a leaf, and each leaf the other through a spine.
  const Topology tree = test::shape("fat-tree:radix=4,leaves=4");
  ForwardingTables tables = test::shortest_routes(tree);
  const auto plant = [&](std::string_view from, std::string_view to, PortNumber port) {
    const Lid lid = tree.port({test::node_called(tree, to), 0}).lid;
    tables.mutable_row(tree.node(test::node_called(tree, from)).switch_index)[lid.value] = port;
  };
  plant("spine0", "spine1", 1);
  plant("spine1", "spine0", 1);
  EXPECT_TRUE(verify_routes(tree, tables).safe());
  plant("spine1", "spine0", 2);
  const Verdict verdict = verify_routes(tree, tables);
  EXPECT_FALSE(verdict.host_credit_loop);
  EXPECT_TRUE(verdict.any_credit_loop);
  EXPECT_EQ(verdict.credit_loop.size(), 4);
}

TEST(Verifier, HandlesTheHighestPortNumbers) {
  const Topology ring = test::shape("torus:dims=5,hosts=252");
  const Topology line = test::shape("torus:dims=5,hosts=252,fail=20");
  EXPECT_TRUE(verify_routes(ring, test::shortest_routes(ring)).host_credit_loop);
  EXPECT_TRUE(verify_routes(line, test::shortest_routes(line)).safe());
}

}  // namespace
}  // namespace weft::verify
