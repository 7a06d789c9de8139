#include <gtest/gtest.h>

#include "support/random_fabric.hpp"
#include "weft/verify/multicast_verifier.hpp"

namespace weft::verify {
namespace {

constexpr Lid kGroup{0xC000};
constexpr Lid kOtherGroup{0xC001};

/// Four switches. Port 1 leads to the next, port 2 to the one before, and port 3 to a host.
class MulticastRing : public testing::Test {
 protected:
  using Ports = std::vector<fabric::PortRef>;

  static fabric::Topology make_ring() {
    fabric::TopologyBuilder builder;
    for (unsigned i = 0; i < 8; ++i) {
      builder.add_node({.type = i < 4 ? wire::NodeType::switch_node : wire::NodeType::adapter,
                        .port_count = static_cast<PortNumber>(i < 4 ? 3 : 1),
                        .guid = Guid(i + 1)});
      builder.port({i, static_cast<PortNumber>(i < 4 ? 0 : 1)}).guid = Guid(i + 1);
    }
    for (unsigned i = 0; i < 4; ++i) {
      builder.connect({i, 1}, {(i + 1) % 4, 2});
      builder.connect({i, 3}, {i + 4, 1});
    }
    return test::numbered(std::move(builder).build());
  }

  /// The hosts of `count` switches in a row, and the links between them.
  static Ports chain(unsigned first, unsigned count) {
    Ports ports;
    for (unsigned i = first; i < first + count; ++i) {
      ports.push_back({i % 4, 3});
      if (i != first) ports.insert(ports.end(), {{i % 4, 2}, {(i - 1) % 4, 1}});
    }
    std::ranges::sort(ports);
    return ports;
  }

  /// Unicast never uses the cable from switch 3 to switch 0.
  void route_along_the_line() {
    for (const fabric::PortRef endport : ring_.endports()) {
      const fabric::PortRef home = ring_.attachment(endport);
      for (unsigned i = 0; i < 4; ++i) {
        tables_.mutable_row(i)[ring_.port(endport).lid.value] =
            i == home.node ? home.number : (i < home.node ? 1 : 2);
      }
    }
  }

  MulticastVerdict judge(const fabric::MulticastTrees& trees, const fabric::Audience& audience) {
    return MulticastVerifier(ring_, tables_).judge(ring_, trees, {{kGroup, audience}});
  }

  fabric::Topology ring_ = make_ring();
  fabric::ForwardingTables tables_{4, ring_.top_lid()};
  fabric::Audience everyone_{.receivers = {{0, 3}, {1, 3}, {2, 3}, {3, 3}}};
};

TEST_F(MulticastRing, PassesATreeAlongTheRoutes) {
  route_along_the_line();
  const MulticastVerdict verdict = judge({{kGroup, chain(0, 4)}}, everyone_);
  EXPECT_TRUE(verdict.exact());
  EXPECT_TRUE(verdict.loop_free());
}

TEST_F(MulticastRing, FindsAMemberThatOnlyOneDirectionMisses) {
  Ports ports = chain(0, 4);
  std::erase(ports, fabric::PortRef{3, 2});
  const MulticastVerdict verdict = judge({{kGroup, ports}}, everyone_);
  EXPECT_EQ(verdict.missed,
            (std::vector<Misdelivery>{{kGroup, {0, 3}}, {kGroup, {1, 3}}, {kGroup, {2, 3}}}));
}

TEST_F(MulticastRing, FindsASenderOffTheTreeAndAStranger) {
  const MulticastVerdict verdict =
      judge({{kGroup, chain(0, 2)}}, {.receivers = {{0, 3}}, .senders = {{1, 3}, {2, 3}}});
  EXPECT_EQ(verdict.missed, (std::vector<Misdelivery>{{kGroup, {0, 3}}}));
  EXPECT_EQ(verdict.strays, (std::vector<Misdelivery>{{kGroup, {1, 3}}}));
}

TEST_F(MulticastRing, FindsARepeatWithoutALoop) {
  const Ports both_ways{{0, 1}, {0, 2}, {1, 1}, {2, 3}, {3, 2}};
  const MulticastVerdict verdict =
      judge({{kGroup, both_ways}}, {.receivers = {{2, 3}}, .senders = {{0, 3}}});
  EXPECT_EQ(verdict.repeated, (std::vector<Misdelivery>{{kGroup, {2, 3}}}));
  EXPECT_TRUE(verdict.loop_free());
}

TEST_F(MulticastRing, FindsAForwardingLoopThatRunsOneWay) {
  const MulticastVerdict verdict = judge({{kGroup, {{0, 1}, {1, 1}, {2, 1}, {3, 1}}}}, {});
  EXPECT_EQ(verdict.forwarding_loops, std::vector{kGroup});
  EXPECT_FALSE(verdict.loop_free());
}

TEST_F(MulticastRing, FindsACreditLoopThatTakesBothATreeAndTheRoutes) {
  EXPECT_TRUE(judge({{kGroup, chain(2, 4)}}, everyone_).loop_free());
  route_along_the_line();
  const MulticastVerdict verdict =
      judge({{kGroup, chain(2, 4)}, {kOtherGroup, chain(0, 2)}}, everyone_);
  EXPECT_TRUE(verdict.exact());
  EXPECT_TRUE(verdict.forwarding_loops.empty());
  EXPECT_EQ(verdict.credit_loop.size(), 4U);
  EXPECT_EQ(verdict.on_credit_loop, std::vector{kGroup});
}

TEST_F(MulticastRing, FindsACreditLoopOfTwoTrees) {
  const MulticastVerdict verdict =
      judge({{kGroup, chain(0, 4)}, {kOtherGroup, chain(2, 4)}}, everyone_);
  EXPECT_EQ(verdict.on_credit_loop, (std::vector{kGroup, kOtherGroup}));
}

}  // namespace
}  // namespace weft::verify
