#include <gtest/gtest.h>

#include "verify/simple_routes.hpp"
#include "weft/verify/multicast_verifier.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::verify {
namespace {

/// Shortest routes in a ring have as many hops as half the ring has switches.
struct RingOnLanes {
  explicit RingOnLanes(unsigned switches)
      : topology(test::shape(fmt::format("torus:dims={},hosts=1", switches))) {}

  Verdict verdict() const { return verify_routes(topology, tables, lanes); }

  /// For the turns between the two links of every switch.
  void map_passing(unsigned sl, std::uint8_t lane) {
    for (fabric::SwitchIndex index = 0; index < topology.switches().size(); ++index) {
      lanes.table(index, 2, 3).set_entry(sl, lane);
      lanes.table(index, 3, 2).set_entry(sl, lane);
    }
  }

  fabric::Topology topology;
  fabric::ForwardingTables tables = test::shortest_routes(topology);
  fabric::LaneMap lanes = lanes_by_input(topology, 2);
};

TEST(Lanes, ASecondLaneBreaksALoopOfRoutesWithTwoHops) {
  const RingOnLanes ring(5);
  EXPECT_TRUE(verify_routes(ring.topology, ring.tables).host_credit_loop);
  EXPECT_EQ(summary(ring.verdict()), "every route arrives, no credit loop on 2 lanes");
}

TEST(Lanes, RoutesWithThreeHopsLoopOnTheSecondLane) {
  const Verdict verdict = RingOnLanes(7).verdict();
  EXPECT_TRUE(verdict.host_credit_loop);
  ASSERT_EQ(verdict.credit_loop.size(), 7);
  for (const LoopHop& hop : verdict.credit_loop) EXPECT_EQ(hop.lane, 1);
}

TEST(Lanes, EverySlCounts) {
  for (unsigned sl = 0; sl < 16; ++sl) {
    RingOnLanes ring(5);
    ring.map_passing(sl, 0);
    EXPECT_TRUE(ring.verdict().host_credit_loop) << sl;
    ring.map_passing(sl, 15);
    EXPECT_TRUE(ring.verdict().safe()) << sl;
  }
}

TEST(Lanes, PacketsFromSwitchesCount) {
  RingOnLanes ring(5);
  for (fabric::SwitchIndex index = 0; index < 5; ++index) {
    for (const PortNumber exit : {2, 3}) ring.lanes.table(index, 0, exit).set_entry(0, 1);
  }
  EXPECT_TRUE(ring.verdict().any_credit_loop);
  EXPECT_FALSE(ring.verdict().host_credit_loop);
}

TEST(Lanes, MulticastTreesCanCloseALoopTogether) {
  const RingOnLanes ring(5);
  const auto all_but_the_cable_at = [&](fabric::PortRef cut) {
    std::vector<fabric::PortRef> ports;
    for (const fabric::NodeIndex node : ring.topology.switches()) {
      for (const PortNumber number : {1, 2, 3}) ports.push_back({node, number});
    }
    std::erase(ports, cut);
    std::erase(ports, ring.topology.port(cut).peer);
    return ports;
  };
  const MulticastVerifier verifier(ring.topology, ring.tables, ring.lanes);
  fabric::MulticastTrees trees;
  for (const fabric::NodeIndex node : ring.topology.switches()) {
    trees[fabric::multicast_lid(trees.size())] = all_but_the_cable_at({node, 3});
    if (trees.size() == 1) {
      EXPECT_TRUE(verifier.judge(ring.topology, trees).loop_free());
    }
  }
  EXPECT_FALSE(verifier.judge(ring.topology, trees).loop_free());
}

}  // namespace
}  // namespace weft::verify
