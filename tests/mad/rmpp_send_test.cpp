#include "mad/scripted_client.hpp"

namespace weft::mad {
namespace {

using Segments = std::vector<std::uint32_t>;

struct LengthExample {
  MgmtClass mgmt_class;
  std::size_t size;
  std::uint32_t segments;
  std::uint32_t first;
  std::uint32_t last;
};

/// As IBMF and Linux compute them; those of 102,400 bytes were measured on Linux.
TEST(RmppLengths, WorkedExamples) {
  constexpr MgmtClass kSa = MgmtClass::sa;
  constexpr MgmtClass kDevice = MgmtClass::device;
  const std::vector<LengthExample> examples{{kSa, 0, 1, 20, 20},
                                            {kSa, 1, 1, 21, 21},
                                            {kSa, 200, 1, 220, 220},
                                            {kSa, 201, 2, 241, 21},
                                            {kSa, 100'000, 500, 110'000, 220},
                                            {kSa, 102'400, 512, 112'640, 220},
                                            {kVendorClass, 0, 1, 4, 4},
                                            {kVendorClass, 1, 1, 5, 5},
                                            {kVendorClass, 216, 1, 220, 220},
                                            {kVendorClass, 217, 2, 225, 5},
                                            {kVendorClass, 100'000, 463, 101'852, 212},
                                            {kVendorClass, 102'400, 475, 104'300, 20},
                                            {kDevice, 0, 1, 28, 28},
                                            {kDevice, 1, 1, 29, 29},
                                            {kDevice, 192, 1, 220, 220},
                                            {kDevice, 193, 2, 249, 29},
                                            {kDevice, 100'000, 521, 114'588, 188}};
  for (const LengthExample& example : examples) {
    SCOPED_TRACE(example.size);
    RmppPacket headers;
    headers.set_mgmt_class(example.mgmt_class);
    const auto data = test::seeded_bytes(example.size);
    RmppSender sender(headers.bytes, data);
    RmppReceiver receiver(example.size, 64);
    std::vector<RmppPacket> sent;
    while (const RmppPacket* segment = sender.next_segment()) {
      sent.push_back(*segment);
      ASSERT_EQ(check_rmpp(*segment), RmppStatus::normal);
      if (receiver.on_data(*segment).value() == RmppReceiver::Step::stored) continue;
      const RmppPacket ack = receiver.make_ack();
      ASSERT_TRUE(sender.on_ack(ack.segment(), ack.window_last()));
    }
    ASSERT_EQ(sent.size(), example.segments);
    EXPECT_EQ(sent.front().payload_length(), example.first);
    EXPECT_EQ(sent.back().payload_length(), example.last);
    EXPECT_TRUE(sent.size() < 3 || sent[1].payload_length() == 0);
    EXPECT_EQ(declared_size(wire::decode<wire::RmppHeader>(sent[0].bytes)), example.size);
    EXPECT_EQ(receiver.take_data(), data);
  }
}

class RmppSending : public ScriptedClient {
 protected:
  /// Ten segments, of which the first is acknowledged and 2 to 4 are on their way.
  void start_ten() {
    send(message_of(10 * kVendorData, Method::send));
    first = only_sent();
    inject(ack_of(first, 1, 4));
    ASSERT_EQ(segments_sent(), (Segments{2, 3, 4}));
  }

  /// A double-sided request of two segments, acknowledged.
  void start_switching() {
    request(message_of(kVendorData + 1));
    first = only_sent();
    inject(ack_of(first, 1, 4));
    port.take_sent();
    inject(ack_of(first, 2, 4));
    EXPECT_EQ(port.sent.at(0).packet().method(), Method::get);
    EXPECT_GT(port.sent.at(0).response_wait, 0s);
    expect_ack(0, 1);
  }

  RmppPacket first;
};

TEST_F(RmppSending, FollowsTheWindowToTheFinalAck) {
  start_ten();
  EXPECT_TRUE(first.first() && !first.last());
  EXPECT_EQ(first.response_time(), wire::kUnspecifiedResponseTime);
  inject(ack_of(first, 3, 6));
  EXPECT_EQ(segments_sent(), (Segments{5, 6}));
  inject(ack_of(first, 6, 100));
  EXPECT_EQ(segments_sent(), (Segments{7, 8, 9, 10}));
  EXPECT_TRUE(outcomes.empty());
  inject(ack_of(first, 10, 10));
  ASSERT_EQ(outcomes.size(), 1U);
  EXPECT_TRUE(outcomes[0] && port.sent.empty());
}

TEST_F(RmppSending, AnOldAckCanOnlyWidenTheWindow) {
  start_ten();
  inject(ack_of(first, 1, 2));
  EXPECT_EQ(segments_sent(), Segments{});
  inject(ack_of(first, 1, 5));
  EXPECT_EQ(segments_sent(), Segments{5});
}

TEST_F(RmppSending, BadAcksAbort) {
  const std::vector<std::tuple<int, int, RmppStatus>> cases{{5, 9, RmppStatus::segment_too_big},
                                                            {3, 2, RmppStatus::window_too_small},
                                                            {2, 3, RmppStatus::window_too_small}};
  for (const auto& [segment, window, status] : cases) {
    start_ten();
    inject(ack_of(first, segment, window));
    EXPECT_EQ(expect_refusal(status).method(), Method::send);
    expect_failure(Failure::Kind::aborted, status);
  }
}

TEST_F(RmppSending, ResendsTheWindowAndProgressRefillsTheRetries) {
  start_ten();
  clock.run_for(2s);
  EXPECT_EQ(segments_sent(), (Segments{2, 3, 4, 2, 3, 4}));
  inject(ack_of(first, 3, 4));
  clock.run_for(2s);
  EXPECT_EQ(segments_sent(), (Segments{4, 4}));
  clock.run_for(1s);
  EXPECT_EQ(expect_refusal(RmppStatus::too_many_retries).method(), Method::send);
  expect_failure(Failure::Kind::timeout, RmppStatus::too_many_retries);
}

TEST_F(RmppSending, TakesThePeersResponseTime) {
  start_ten();
  RmppPacket ack = ack_of(first, 3, 4);
  ack.set_response_time(20);  // 4.29 s, and 0.1 s for the round trip
  inject(ack);
  clock.run_for(4390ms);
  EXPECT_EQ(segments_sent(), Segments{});
  clock.run_for(10ms);
  EXPECT_EQ(segments_sent(), Segments{4});
}

TEST_F(RmppSending, StopAndEveryAbortEndItUnanswered) {
  for (const int code : {1, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, /* illegal: */ 55}) {
    start_ten();
    const auto status = static_cast<RmppStatus>(code);
    inject(control(turned(first), code == 1 ? RmppType::stop : RmppType::abort, status));
    expect_failure(Failure::Kind::aborted, status);
    inject(ack_of(first, 4, 8));  // absorbed
    EXPECT_TRUE(port.sent.empty());
  }
  EXPECT_EQ(client->counters().lingering, 12U);
  clock.run_for(1s);
  EXPECT_EQ(client->counters().lingering, 0U);
}

TEST_F(RmppSending, CancellingTellsThePeer) {
  const Ticket ticket = send(message_of(1000));
  port.take_sent();
  EXPECT_TRUE(client->cancel(ticket));
  expect_refusal(RmppStatus::unspecified);
  expect_failure(Failure::Kind::cancelled, RmppStatus::unspecified);
  EXPECT_FALSE(client->cancel(ticket));
}

TEST_F(RmppSending, SwitchingRepeatsItsAckUntilDataCome) {
  start_switching();
  inject(ack_of(first, 2, 4));
  expect_ack(0, 1);
  clock.run_for(1s);
  expect_ack(0, 1);
  inject(segment_of(turned(first), 1, 1));
  expect_ack(1, 1);
  ASSERT_EQ(outcomes.size(), 1U);
  EXPECT_EQ(outcomes[0]->data, std::vector<std::uint8_t>(kVendorData, 1));
}

TEST_F(RmppSending, SwitchingTakesAnOrdinaryResponseOrAnAbortOrGivesUp) {
  start_switching();
  inject(turned(first));
  EXPECT_TRUE(outcomes.at(0));
  outcomes.clear();

  start_switching();
  inject(control(turned(first), RmppType::abort, RmppStatus::unspecified));
  expect_failure(Failure::Kind::aborted, RmppStatus::unspecified);
  EXPECT_TRUE(port.sent.empty());

  start_switching();
  clock.run_for(3s);
  expect_failure(Failure::Kind::timeout, RmppStatus::too_many_retries);
}

TEST_F(RmppSending, ResponseDataWaitUntilTheRequestIsAcknowledged) {
  request(message_of(kVendorData + 1));
  inject(segment_of(turned(only_sent()), 1, 1));
  EXPECT_TRUE(outcomes.empty() && port.sent.empty());
  EXPECT_EQ(dropped(Drop::out_of_turn), 1U);
}

TEST_F(RmppSending, AStreamIsReadOnlyAsFarAsTheWindow) {
  for (const std::optional<std::size_t> size : {std::optional<std::size_t>(21'600), {}}) {
    std::size_t produced = 0;
    const auto produce = [&](std::vector<std::uint8_t>& data) {
      data.resize(data.size() + 100);
      return (produced += 100) < 21'600;
    };
    const Ticket ticket = send(message_of(0, Method::send), {produce, size});
    first = only_sent();
    EXPECT_EQ(first.payload_length(), size ? 22'000U : 0U);
    inject(ack_of(first, 1, 4));
    EXPECT_EQ(produced, 900U);
    client->cancel(ticket);
    port.take_sent();
  }
}

TEST_F(RmppSending, AHugeWindowDoesNotUnleashAnEndlessStream) {
  const auto endless = [](std::vector<std::uint8_t>& data) {
    data.resize(data.size() + 1000);
    return true;
  };
  const Ticket ticket = send(message_of(0, Method::send), {endless, {}});
  inject(ack_of(only_sent(), 1, 0xFFFF'FFFF));
  EXPECT_EQ(port.sent.size(), RmppSender::kMaxUnacknowledged);
  client->cancel(ticket);
}

TEST_F(RmppSending, APortThatDoesRmppGetsTheMessageWhole) {
  port.does_rmpp = true;
  reopen();
  EXPECT_TRUE(port.registrations.back().port_rmpp);
  request(message_of(1000));
  const auto sent = port.take_sent().at(0);
  EXPECT_EQ(sent.bytes.size(), 1040U);
  EXPECT_TRUE(sent.packet().active());
  EXPECT_GT(sent.response_wait, 2s);  // or Linux would never retry it

  // As ibsim delivers a long table: the first 256 bytes.
  inject(segment_of(turned(sent.packet()), 1, 3));
  expect_failure(Failure::Kind::malformed);

  options.segmentation = Segmentation::library;
  reopen();
  EXPECT_FALSE(port.registrations.back().port_rmpp);
}

TEST_F(RmppSending, AWholeMessageIsResentWithAFreshIdOnlyOnceThePortHasGivenUp) {
  port.does_rmpp = true;
  reopen();
  EXPECT_EQ(port.registrations.back().rmpp_retries, options.patience.retries);
  const Ticket ticket = request(message_of(100'000));
  const auto original = port.take_sent().at(0);
  clock.run_for(40s);
  EXPECT_TRUE(port.sent.empty());

  const auto report_silence = [&] {
    port.receiver(kVendorClass)->on_no_response(wire::decode<wire::MadHeader>(original.bytes));
  };
  report_silence();
  const auto again = port.take_sent().at(0);
  EXPECT_NE(again.packet().transaction_id(), original.packet().transaction_id());
  EXPECT_EQ(again.response_wait, 2 * original.response_wait);

  report_silence();
  inject(turned(original.packet()));
  EXPECT_TRUE(port.sent.empty() && outcomes.empty());
  EXPECT_TRUE(client->cancel(ticket));
  inject(turned(again.packet()));
  expect_failure(Failure::Kind::cancelled);
  EXPECT_EQ(dropped(Drop::unmatched_response), 2U);
}

}  // namespace
}  // namespace weft::mad
