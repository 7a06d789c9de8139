#include "mad/scripted_client.hpp"

namespace weft::mad {
namespace {

class RmppReceiving : public ScriptedClient {
 protected:
  void feed(std::uint32_t from, std::uint32_t to, std::uint32_t count) {
    for (std::uint32_t number = from; number <= to; ++number) {
      inject(segment_of(peer_request(), number, count));
    }
  }
};

TEST_F(RmppReceiving, AcknowledgesEachWindowAndTheLastSegment) {
  feed(1, 1, 6);
  const RmppPacket ack = port.sent.at(0).packet();
  EXPECT_EQ(ack.method(), Method::get_response);
  EXPECT_EQ(ack.transaction_id(), peer_request().transaction_id());
  EXPECT_EQ(wire::read_bits(&ack.bytes[37], 0, 24), kTestOui);
  EXPECT_TRUE(ack.active() && !ack.first() && !ack.last());
  expect_ack(1, 4);
  feed(2, 4, 6);
  expect_ack(4, 7);
  feed(5, 6, 6);
  expect_ack(6, 7);
  ASSERT_EQ(requests.size(), 1U);
  ASSERT_EQ(requests[0].data.size(), 6 * kVendorData);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(requests[0].data[i * kVendorData], i + 1);
}

TEST_F(RmppReceiving, DiscardsWhatIsOutOfOrderAndIgnoresAcks) {
  feed(1, 2, 6);
  port.take_sent();
  feed(4, 4, 6);
  expect_ack(2, 4);
  feed(1, 1, 6);
  expect_ack(2, 4);
  inject(ack_of(turned(peer_request()), 0, 9));
  EXPECT_TRUE(port.sent.empty());
  EXPECT_EQ(dropped(Drop::out_of_order), 2U);

  request(message_of(0));
  inject(segment_of(turned(only_sent()), 2, 3));
  EXPECT_TRUE(port.sent.empty());
}

TEST_F(RmppReceiving, LingersToRepeatTheFinalAckThenForgets) {
  feed(1, 1, 1);
  expect_ack(1, 1);
  for (int repeat = 0; repeat < 2; ++repeat) {
    clock.run_for(2900ms);
    feed(1, 1, 1);
    expect_ack(1, 1);
  }
  EXPECT_EQ(requests.size(), 1U);
  EXPECT_EQ(client->counters().active, 0U);
  clock.run_for(3s);
  feed(1, 1, 1);
  EXPECT_EQ(requests.size(), 2U);
}

TEST_F(RmppReceiving, AFinishedResponseLingersWithTheRightMethod) {
  request(message_of(0));
  const RmppPacket only = segment_of(turned(only_sent()), 1, 1);
  inject(only);
  port.take_sent();
  inject(only);
  EXPECT_EQ(only_sent().method(), Method::get);
  inject(control(only, RmppType::abort, RmppStatus::unspecified));
  EXPECT_TRUE(port.sent.empty());
  EXPECT_EQ(outcomes.size(), 1U);
}

TEST_F(RmppReceiving, TheSwitchAckGivesTheResponseItsFirstWindow) {
  for (const Method method : {Method::get, Method::set}) {
    const RmppPacket headers = peer_request(static_cast<std::uint64_t>(method), method);
    inject(segment_of(headers, 1, 1));
    inject(ack_of(turned(headers), 0, 3));
    port.take_sent();
    ASSERT_TRUE(client->respond(requests.back(), wire::Status::ok, test::seeded_bytes(2000)));
    EXPECT_EQ(segments_sent(), (std::vector<std::uint32_t>{1, 2, 3}));
  }
}

TEST_F(RmppReceiving, ARepeatedRequestIsDroppedWhileItsResponseIsUnderWay) {
  inject(peer_request());
  ASSERT_TRUE(client->respond(requests.at(0), wire::Status::ok, test::seeded_bytes(2000)));
  inject(peer_request());
  EXPECT_EQ(requests.size(), 1U);
  EXPECT_FALSE(client->respond(requests[0], wire::Status::ok, test::seeded_bytes(2000)));
}

TEST_F(RmppReceiving, TakesAnUnknownLength) {
  RmppPacket first = segment_of(peer_request(), 1, 3);
  first.set_payload_length(0);
  inject(first);
  feed(2, 2, 3);
  RmppPacket last = segment_of(peer_request(), 3, 3);
  last.set_payload_length(4 + 10);
  inject(last);
  EXPECT_EQ(requests.at(0).data.size(), 2 * kVendorData + 10);
}

TEST_F(RmppReceiving, AStalledTransferTimesOut) {
  for (const auto& [declared, allowed] : {std::pair(220 * 4, 8s), std::pair(0, 40s)}) {
    RmppPacket first = segment_of(peer_request(declared), 1, 4);
    first.set_payload_length(declared);
    first.set_response_time(0);  // as Linux sends it
    inject(first);
    port.take_sent();
    clock.run_for(allowed - 1ms);
    EXPECT_TRUE(port.sent.empty());
    clock.run_for(1ms);
    EXPECT_EQ(expect_refusal(RmppStatus::took_too_long).method(), Method::get_response);
  }
  EXPECT_TRUE(requests.empty());
}

TEST_F(RmppReceiving, ABadFirstSegmentGetsItsAbortAndHoldsNothing) {
  const auto refused_as = [&](RmppStatus status, auto damage) {
    RmppPacket packet = segment_of(peer_request(), 1, 2);
    damage(packet);
    inject(packet);
    EXPECT_EQ(port.sent.at(0).to, kPeer);
    const RmppPacket abort = expect_refusal(status);
    EXPECT_EQ(abort.method(), Method::get_response);
    EXPECT_EQ(abort.transaction_id(), packet.transaction_id());
    EXPECT_EQ(client->counters().active + client->counters().lingering, 0U);
  };
  refused_as(RmppStatus::inconsistent_first, [](RmppPacket& p) { p.set_first(false); });
  refused_as(RmppStatus::inconsistent_first, [](RmppPacket& p) { p.set_segment(2); });
  refused_as(RmppStatus::bad_type, [](RmppPacket& p) { p.set_rmpp_type(RmppType{9}); });
  refused_as(RmppStatus::bad_type, [](RmppPacket& p) { p.set_rmpp_type(RmppType::none); });
  refused_as(RmppStatus::illegal_status, [](RmppPacket& p) { p.set_rmpp_status(RmppStatus{1}); });
  refused_as(RmppStatus::bad_version, [](RmppPacket& p) { p.set_rmpp_version(2); });
  EXPECT_EQ(dropped(Drop::bad_rmpp), 6U);
  EXPECT_TRUE(requests.empty());
}

TEST_F(RmppReceiving, ABadSegmentEndsTheTransactionThatItBelongsTo) {
  request(message_of(0));
  RmppPacket packet = segment_of(turned(only_sent()), 1, 2);
  packet.set_rmpp_version(0);
  inject(packet);
  expect_refusal(RmppStatus::bad_version);
  expect_failure(Failure::Kind::aborted, RmppStatus::bad_version);
}

TEST_F(RmppReceiving, LengthsThatDisagreeAbort) {
  struct Case {
    std::uint32_t declared;
    bool last;
    std::uint32_t payload;
  };
  std::uint64_t id = 0;
  for (const Case& bad : {Case{660, true, 220}, Case{440, false, 0}, Case{440, true, 219},
                          Case{0, true, 3}, Case{0, true, 221}}) {
    RmppPacket packet = segment_of(peer_request(++id), 1, 2);
    packet.set_payload_length(bad.declared);
    inject(packet);
    port.take_sent();
    packet = segment_of(packet, 2, 2);
    packet.set_last(bad.last);
    packet.set_payload_length(bad.payload);
    inject(packet);
    expect_refusal(RmppStatus::inconsistent_length);
  }
  RmppPacket shorter_than_its_header = segment_of(peer_request(++id), 1, 1);
  shorter_than_its_header.set_payload_length(0);
  inject(shorter_than_its_header);
  expect_refusal(RmppStatus::inconsistent_length);
  EXPECT_TRUE(requests.empty());
}

TEST_F(RmppReceiving, ThePeerCanAbortAndWeCanStop) {
  feed(1, 1, 3);
  inject(control(peer_request(), RmppType::abort, RmppStatus::too_many_retries));
  port.take_sent();
  feed(1, 3, 3);
  EXPECT_TRUE(port.sent.empty() && requests.empty());

  const Ticket ticket = request(message_of(0));
  inject(segment_of(turned(only_sent()), 1, 2));
  port.take_sent();
  client->cancel(ticket);
  expect_refusal(RmppStatus::no_resources);
}

TEST_F(RmppReceiving, ADeclaredLengthTakesNoMemoryAndTooMuchGetsStop) {
  options.max_message_size = 10 * kVendorData;
  reopen();
  inject(segment_of(peer_request(1), 1, 10));
  expect_ack(1, 4);
  EXPECT_EQ(client->counters().reassembly_bytes, kVendorData);
  inject(segment_of(peer_request(2), 1, 11));
  expect_refusal(RmppStatus::no_resources);

  RmppPacket open_ended = segment_of(peer_request(), 1, 20);
  open_ended.set_payload_length(0);
  inject(open_ended);
  feed(2, 10, 20);
  port.take_sent();
  feed(11, 11, 20);
  expect_refusal(RmppStatus::no_resources);
  EXPECT_EQ(dropped(Drop::over_limit), 2U);
}

TEST_F(RmppReceiving, OneResponseCanHaveItsOwnLimit) {
  const auto keep = [this](Reply<Message>&& reply) { outcomes.push_back(std::move(reply)); };
  ASSERT_TRUE(client->request(message_of(0), keep, {.max_response_size = 400}));
  inject(segment_of(turned(only_sent()), 1, 2));
  expect_refusal(RmppStatus::no_resources);
  expect_failure(Failure::Kind::aborted, RmppStatus::no_resources);
}

TEST_F(RmppReceiving, QuotasHoldPerPeerAndOverall) {
  for (const bool by_bytes : {false, true}) {
    options.per_peer = by_bytes ? Quota{100, 2 * kVendorData} : Quota{2, 100'000};
    options.overall = by_bytes ? Quota{100, 3 * kVendorData} : Quota{3, 100'000};
    reopen();
    port.take_sent();
    std::uint64_t id = 0;
    const auto admitted = [&](int lid) {
      // Entries that linger count as much as those that are open.
      inject(segment_of(peer_request(++id), 1, by_bytes ? 2 : 1), {.remote_lid = Lid(lid)});
      return only_sent().rmpp_type() == RmppType::ack;
    };
    EXPECT_TRUE(admitted(1) && admitted(1));
    EXPECT_FALSE(admitted(1));
    EXPECT_TRUE(admitted(2));
    EXPECT_FALSE(admitted(3));
    clock.run();
    port.take_sent();
    EXPECT_TRUE(admitted(1));
  }
}

}  // namespace
}  // namespace weft::mad
