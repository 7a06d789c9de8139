#include <gmock/gmock.h>

#include "sim/test_bench.hpp"

namespace weft::sim {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;
using wire::Method;
using wire::Status;
using End = ProbeResult::End;

class Forwarding : public TestBench {
 protected:
  std::vector<End> ends(Probe probe) {
    if (!probe.from) probe.from = {kAlice, 1};
    return network.probe(probe).ends;
  }

  void set_group(NodeIndex node, std::uint16_t low_ports, std::uint16_t high_ports = 0) {
    for (const std::uint32_t position : {0, 1}) {
      wire::MulticastForwardingTable block;
      block.set_entry(5, position == 0 ? low_ports : high_ports);
      ASSERT_EQ(set(node, wire::MulticastForwardingTable::modifier(2, position), block),
                Status::ok);
    }
  }

  static constexpr Lid kGroup{0xC045};
  const wire::Smp who = request(Method::get, wire::NodeInfo::kId);
};

TEST_F(Forwarding, ADirectedReplyHoldsTheReturnPath) {
  const wire::Smp reply = ask(kCarol, who).value();
  EXPECT_TRUE(reply.returning());
  EXPECT_EQ(reply.hop_pointer(), 0);
  EXPECT_THAT(std::vector(&reply.return_path()[1], &reply.return_path()[4]), ElementsAre(1, 2, 1));
  EXPECT_EQ(wire::decode<wire::NodeInfo>(reply.data()).node_guid(), Guid(0x500));
}

TEST_F(Forwarding, AdaptersAndDeadPortsEndADirectedRoute) {
  for (const wire::DirectedPath& path : {path_to(kBob).then(1), path_to(kLeft).then(9),
                                         path_to(kLeft).then(99), path_to(kLeft).then(0)}) {
    wire::Smp smp = who;
    smp.direct_along(path);
    EXPECT_FALSE(exchange(smp)) << to_string(path);
  }
}

TEST_F(Forwarding, SmpsFollowTheTablesBeforeLinksAreActive) {
  EXPECT_FALSE(exchange(who, lid_of(kBob)));
  set_routes(kLeft, {1, 0, 2, 2, 2});
  set_routes(kRight, {2, 2, 0, 1});
  EXPECT_TRUE(exchange(who, lid_of(kBob)));
  EXPECT_FALSE(exchange(who, lid_of(kCarol)));
  EXPECT_THAT(ends({.to = lid_of(kBob)}), ElementsAre(End{Fate::link_not_active, {kAlice, 1}}));
}

TEST_F(Forwarding, ARouteMayBeByLidThenDirectedThenByLid) {
  bring_up();
  wire::Smp smp = who;
  smp.direct_along(wire::DirectedPath().then(4));
  smp.set_dr_slid(lid_of(kAlice));
  const auto node_of = [](const wire::Smp& reply) {
    return wire::decode<wire::NodeInfo>(reply.data());
  };
  EXPECT_EQ(node_of(exchange(smp, lid_of(kLeft)).value()).local_port(), 4);
  smp.set_dr_dlid(lid_of(kCarol));
  EXPECT_EQ(node_of(exchange(smp, lid_of(kLeft)).value()).node_guid(), Guid(0x500));
}

TEST_F(Forwarding, ASilentSwitchForwardsOnlyByLid) {
  bring_up();
  network.silence(kLeft);
  EXPECT_FALSE(ask(kLeft, who));
  EXPECT_FALSE(ask(kBob, who));
  EXPECT_TRUE(exchange(who, lid_of(kBob)));
}

TEST_F(Forwarding, AProbeTellsItsWayOrWhyItEnded) {
  bring_up();
  const ProbeResult result = network.probe({.from = {kAlice, 1}, .to = lid_of(kCarol)});
  EXPECT_THAT(result.trail, ElementsAre(PortRef{kAlice, 1}, PortRef{kLeft, 2}, PortRef{kRight, 3}));
  EXPECT_THAT(result.ends, ElementsAre(End{Fate::delivered, {kCarol, 1}}));
  EXPECT_THAT(ends({.to = Lid(6)}), ElementsAre(End{Fate::no_route, {kLeft, 1}}));
  network.misroute(kRight, lid_of(kCarol), 1);
  EXPECT_THAT(ends({.to = lid_of(kCarol)}), ElementsAre(End{Fate::wrong_lid, {kBob, 1}}));
  network.unlink({kLeft, 2});
  EXPECT_THAT(ends({.to = lid_of(kBob)}), ElementsAre(End{Fate::link_down, {kLeft, 2}}));
}

TEST_F(Forwarding, ALoopIsALoopAndDeliversNothing) {
  bring_up();
  network.misroute(kRight, lid_of(kBob), 4);
  const ProbeResult result = network.probe({.from = {kAlice, 1}, .to = lid_of(kBob)});
  EXPECT_THAT(result.trail, ElementsAre(PortRef{kAlice, 1}, PortRef{kLeft, 2}, PortRef{kRight, 4}));
  EXPECT_THAT(result.ends, ElementsAre(End{Fate::loop, {kLeft, 4}}));
  EXPECT_FALSE(exchange(who, lid_of(kBob)));
}

TEST_F(Forwarding, MtuAndLanesAreEnforced) {
  bring_up();
  wire::PortInfo info = settings({kLeft, 2});
  info.set_neighbor_mtu(wire::Mtu::bytes_1024);
  ASSERT_EQ(set_port({kLeft, 2}, info), Status::ok);
  EXPECT_EQ(ends({.to = lid_of(kBob), .payload_bytes = 1024})[0].fate, Fate::delivered);
  EXPECT_EQ(ends({.to = lid_of(kBob), .payload_bytes = 1025})[0].fate, Fate::too_large);

  wire::SlToVlTable lanes;
  lanes.set_entry(3, 15);
  ASSERT_EQ(set(kLeft, wire::SlToVlTable::modifier(1, 2), lanes), Status::ok);
  EXPECT_EQ(ends({.to = lid_of(kBob), .sl = 2})[0].fate, Fate::delivered);
  EXPECT_THAT(ends({.to = lid_of(kBob), .sl = 3}), ElementsAre(End{Fate::no_lane, {kLeft, 2}}));
}

TEST_F(Forwarding, TwoLimitedMembersCannotTalk) {
  bring_up();
  set_p_keys({kAlice, 1}, {0xFFFF, 0x0005});
  set_p_keys({kBob, 1}, {0xFFFF, 0x0005});
  set_p_keys({kCarol, 1}, {0xFFFF, 0x8005});
  EXPECT_THAT(ends({.to = lid_of(kBob), .partition = PKey(5)}),
              ElementsAre(End{Fate::partition_at_endport, {kBob, 1}}));
  EXPECT_EQ(network.port_info({kBob, 1}).p_key_violations(), 1);
  EXPECT_EQ(ends({.to = lid_of(kCarol), .partition = PKey(5)})[0].fate, Fate::delivered);
  EXPECT_EQ(ends({.to = lid_of(kCarol), .partition = PKey(6)})[0].fate,
            Fate::sender_not_in_partition);
}

TEST_F(Forwarding, SwitchPortsEnforcePartitionsOnlyWhenTold) {
  bring_up();
  set_p_keys({kLeft, 1}, {0x7FFF});
  set_p_keys({kRight, 3}, {0x8005});
  EXPECT_EQ(ends({.to = lid_of(kCarol)})[0].fate, Fate::delivered);
  for (const auto& [port, fate] : {std::pair(PortRef{kRight, 3}, Fate::partition_outbound),
                                   std::pair(PortRef{kLeft, 1}, Fate::partition_inbound)}) {
    wire::PortInfo info = settings(port);
    info.set_partition_enforcement_inbound(true);
    info.set_partition_enforcement_outbound(true);
    ASSERT_EQ(set_port(port, info), Status::ok);
    EXPECT_THAT(ends({.to = lid_of(kCarol)}), ElementsAre(End{fate, port}));
  }
}

TEST_F(Forwarding, MulticastFollowsTheTablesUpToTheirTop) {
  bring_up();
  set_group(kLeft, 0b0110);
  set_group(kRight, 0b1110, 0b10);
  EXPECT_THAT(ends({.to = kGroup}), UnorderedElementsAre(End{Fate::delivered, {kBob, 1}},
                                                         End{Fate::delivered, {kCarol, 1}},
                                                         End{Fate::link_down, {kRight, 17}}));

  wire::SwitchInfo info = network.switch_info(kRight);
  info.set_multicast_fdb_top(Lid(kGroup.value - 1));
  ASSERT_EQ(set(kRight, 0, info), Status::ok);
  EXPECT_THAT(ends({.to = kGroup}), ElementsAre(End{Fate::no_route, {kRight, 2}}));
}

TEST_F(Forwarding, AMulticastLoopEnds) {
  bring_up();
  set_group(kLeft, 0b10110);
  set_group(kRight, 0b10100);
  EXPECT_THAT(ends({.to = kGroup}), testing::Contains(testing::Field(&End::fate, Fate::loop)));
}

TEST_F(Forwarding, TablesRefuseWhatDoesNotFit) {
  network.set_caps(kLeft, {.linear_fdb_cap = 128, .multicast_fdb_cap = 64});
  wire::LinearForwardingTable routes;
  EXPECT_EQ(set(kLeft, 1, routes), Status::ok);
  EXPECT_EQ(set(kLeft, 2, routes), Status::invalid_value);
  routes.set_entry(0, 20);
  routes.set_entry(63, 21);
  EXPECT_EQ(set(kLeft, 1, routes), Status::invalid_value);
  EXPECT_EQ(get<wire::LinearForwardingTable>(kLeft, 1).entry(0), 0);
  EXPECT_EQ(set(kBob, 0, routes), Status::unsupported_attribute);

  using Groups = wire::MulticastForwardingTable;
  EXPECT_EQ(set(kLeft, Groups::modifier(1, 1), Groups{}), Status::ok);
  EXPECT_EQ(set(kLeft, Groups::modifier(2, 0), Groups{}), Status::invalid_value);
  EXPECT_EQ(set(kLeft, Groups::modifier(0, 2), Groups{}), Status::invalid_value);
  EXPECT_EQ(set(kLeft, wire::PKeyTable::modifier(1, 1), wire::PKeyTable{}), Status::invalid_value);
  wire::SwitchInfo info = network.switch_info(kLeft);
  info.set_linear_fdb_top(Lid(128));
  EXPECT_EQ(set(kLeft, 0, info), Status::invalid_value);
}

}  // namespace
}  // namespace weft::sim
