// One test for each row of the matching table in docs/library.md.

#include "weft/mad/matching.hpp"

#include "mad/scripted_client.hpp"

namespace weft::mad {
namespace {

wire::MadHeader header_with(Method method, MgmtClass mgmt_class = MgmtClass::sa) {
  wire::MadHeader header;
  header.set_mgmt_class(mgmt_class);
  header.set_method(method);
  header.set_transaction_id(0x1111'1111'2222'2222);
  return header;
}

Candidate candidate(Kind kind, Phase phase, Method method) {
  return {.kind = kind,
          .phase = phase,
          .ours = kind != Kind::unsolicited,
          .header = header_with(method),
          .peer = peer_at(kPeer)};
}

Arrival arrival(Method method, RmppType type = RmppType::none, std::uint32_t segment = 1) {
  return {header_with(method), peer_at(kPeer), type != RmppType::none, type, segment};
}

TEST(Matching, Row1IdClassAndPeerMustAgree) {
  Candidate query = candidate(Kind::sequenced, Phase::waiting, Method::get);
  const auto matches_after = [&](auto change) {
    Arrival packet = arrival(Method::get_response);
    change(packet);
    return matches(query, packet);
  };
  EXPECT_TRUE(matches_after([](Arrival&) {}));
  EXPECT_FALSE(
      matches_after([](Arrival& a) { a.header.set_transaction_id(0x1111'1111'2222'2223); }));
  EXPECT_FALSE(matches_after([](Arrival& a) { a.header.set_mgmt_class(MgmtClass::device); }));
  EXPECT_FALSE(matches_after([](Arrival& a) { a.peer.lid = Lid(8); }));
  // The upper half of an ID of ours is the port's.
  EXPECT_TRUE(matches_after([](Arrival& a) { a.header.set_transaction_id(0x2222'2222); }));

  // With a GRH the remote GID counts, and neither the LID, which is a router's, nor our own GID.
  const GlobalRoute route{.remote_gid = {1, Guid(2)}, .local_gid = {1, Guid(3)}};
  const GlobalRoute mirrored{.remote_gid = route.local_gid, .local_gid = route.remote_gid};
  query.peer = peer_at({.remote_lid = Lid(7), .global = route});
  EXPECT_TRUE(matches_after(
      [&](Arrival& a) { a.peer = peer_at({.remote_lid = Lid(8), .global = route}); }));
  EXPECT_FALSE(matches_after(
      [&](Arrival& a) { a.peer = peer_at({.remote_lid = Lid(7), .global = mirrored}); }));
  EXPECT_FALSE(matches_after([](Arrival&) {}));
}

TEST(Matching, Row2UnsolicitedTakesOnlyTheSwitchAck) {
  const Candidate received = candidate(Kind::unsolicited, Phase::lingering, Method::get_multi);
  EXPECT_FALSE(matches(received, arrival(Method::get_multi, RmppType::ack, 1)));
  EXPECT_TRUE(matches(received, arrival(Method::get_multi, RmppType::ack, 0)));
  EXPECT_TRUE(matches(received, arrival(Method::get_multi_response, RmppType::ack, 0)));
}

TEST(Matching, Row3UnsolicitedNeedsTheFirstSegmentsMethod) {
  for (const Phase phase : {Phase::receiving, Phase::lingering}) {
    const Candidate received = candidate(Kind::unsolicited, phase, Method::set);
    EXPECT_TRUE(matches(received, arrival(Method::set, RmppType::data)));
    EXPECT_TRUE(matches(received, arrival(Method::set, RmppType::abort)));
    EXPECT_FALSE(matches(received, arrival(Method::get, RmppType::data)));
    Arrival other_agent = arrival(Method::set, RmppType::data);
    other_agent.header.set_transaction_id(0x2222'2222);
    EXPECT_FALSE(matches(received, other_agent));
  }
}

TEST(Matching, Row4PlainMatchesNothing) {
  EXPECT_FALSE(
      matches(candidate(Kind::plain, Phase::waiting, Method::get), arrival(Method::get_response)));
}

TEST(Matching, Row5SequencedTakesItsResponse) {
  const auto answered_by = [](Method request, int response) {
    return matches(candidate(Kind::sequenced, Phase::waiting, request),
                   arrival(static_cast<Method>(response)));
  };
  EXPECT_TRUE(answered_by(Method::get, 0x81));
  EXPECT_TRUE(answered_by(Method::set, 0x81));
  EXPECT_TRUE(answered_by(Method::set, 0x82));
  EXPECT_TRUE(answered_by(Method::trap, 0x07));
  EXPECT_TRUE(answered_by(Method::report, 0x86));
  EXPECT_TRUE(answered_by(Method::remove, 0x95));
  for (const int method : {0x92, 0x93, 0x94})
    EXPECT_TRUE(answered_by(Method::get_trace_table, method));
  EXPECT_FALSE(answered_by(Method::get_table, 0x94));
  EXPECT_FALSE(answered_by(Method::get, 0x92));

  Candidate baseboard = candidate(Kind::sequenced, Phase::waiting, Method::send);
  Arrival packet = arrival(Method::send);
  baseboard.header = packet.header = header_with(Method::send, MgmtClass::baseboard);
  EXPECT_FALSE(matches(baseboard, packet));
  packet.header.set_attribute_modifier(1);
  EXPECT_TRUE(matches(baseboard, packet));
}

TEST(Matching, Rows6And7ASenderTakesControlPacketsButNoData) {
  for (const Phase phase : {Phase::sending, Phase::switching}) {
    const Candidate sender = candidate(Kind::rmpp_send, phase, Method::get_table_response);
    for (const Method method : {Method::get_table, Method::get_table_response}) {
      EXPECT_FALSE(matches(sender, arrival(method, RmppType::data)));
      EXPECT_TRUE(matches(sender, arrival(method, RmppType::ack)));
      EXPECT_TRUE(matches(sender, arrival(method, RmppType::stop)));
    }
    EXPECT_FALSE(matches(sender, arrival(Method::get, RmppType::ack)));
  }
}

TEST(Matching, Rows8And9AfterTheSwitchOnlyTheReceivedMethodCounts) {
  for (const Phase phase : {Phase::receiving, Phase::lingering}) {
    Candidate sender = candidate(Kind::rmpp_send, phase, Method::set);
    sender.received_method = Method::get_response;
    EXPECT_FALSE(matches(sender, arrival(Method::get_response, RmppType::ack)));
    EXPECT_TRUE(matches(sender, arrival(Method::get_response, RmppType::data)));
    EXPECT_TRUE(matches(sender, arrival(Method::get_response, RmppType::abort)));
    EXPECT_FALSE(matches(sender, arrival(Method::set, RmppType::abort)));
  }
}

using MatchingInClient = ScriptedClient;

TEST_F(MatchingInClient, Row10APeersRequestWithOurIdIsARequest) {
  request(message_of(0));
  RmppPacket colliding = only_sent();
  inject(colliding);
  colliding.set_method(Method::report);
  inject(colliding);
  EXPECT_EQ(requests.size(), 2U);
  EXPECT_TRUE(outcomes.empty());
}

TEST_F(MatchingInClient, UnmatchedResponsesAndStraySegmentsAreDropped) {
  request(message_of(0));
  const RmppPacket response = turned(only_sent());
  inject(response, {.remote_lid = Lid(8)});
  EXPECT_TRUE(outcomes.empty());
  inject(response);
  inject(response);
  inject(segment_of(peer_request(), 2, 3));
  inject(ack_of(peer_request(), 1, 1));
  EXPECT_EQ(outcomes.size(), 1U);
  EXPECT_EQ(dropped(Drop::unmatched_response), 2U);
  EXPECT_EQ(dropped(Drop::stray_rmpp), 2U);
  EXPECT_TRUE(requests.empty() && port.sent.empty());
}

TEST_F(MatchingInClient, SegmentsFromAnotherQueuePairOrVersionAreNotOurs) {
  request(message_of(0));
  const RmppPacket response = turned(only_sent());
  for (const RmppPacket& headers : {response, peer_request()}) {
    inject(segment_of(headers, 1, 2));
    RmppPacket last = segment_of(headers, 2, 2);
    inject(last, {.remote_lid = kPeer.remote_lid, .remote_qp = 5});
    last.set_class_version(2);
    inject(last);
    inject(headers);  // an ordinary MAD in the middle of the transfer
  }
  EXPECT_TRUE(outcomes.empty() && requests.empty());
  EXPECT_EQ(dropped(Drop::stray_rmpp), 4U);
  EXPECT_EQ(dropped(Drop::out_of_turn), 2U);
}

TEST_F(MatchingInClient, AnAckForOurResponseIsNotTakenForOurRequestOfTheSameId) {
  request(message_of(kVendorData + 1));
  RmppPacket theirs = turned(turned(only_sent()));
  theirs.set_transaction_id(theirs.transaction_id() ^ std::uint64_t{1} << 40U);
  inject(ack_of(turned(theirs), 1, 5));
  EXPECT_TRUE(port.sent.empty());
  EXPECT_EQ(dropped(Drop::stray_rmpp), 1U);
}

}  // namespace
}  // namespace weft::mad
