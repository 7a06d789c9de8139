#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "support/loopback.hpp"
#include "support/scripted_port.hpp"
#include "weft/mad/client.hpp"
#include "weft/mad/rmpp.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"

namespace weft::mad {

using namespace std::chrono_literals;
using wire::Method;
using wire::MgmtClass;
using wire::RmppPacket;
using wire::RmppStatus;
using wire::RmppType;

inline constexpr MgmtClass kVendorClass{0x30};
inline constexpr std::uint32_t kTestOui = 0x00'1405;
inline constexpr std::size_t kVendorData = 216;
inline const Address kPeer{.remote_lid = Lid(7)};

/// One client, with the test as its peer.
class ScriptedClient : public testing::Test {
 protected:
  ScriptedClient() { reopen(); }

  void reopen() {
    client.reset();
    client = Client::open(port, clock, options, [this](Message&& request) {
               requests.push_back(std::move(request));
             }).value();
  }

  static Message message_of(std::size_t size, Method method = Method::get) {
    Message message = make_request(kPeer, method, 0x10);
    message.data = test::seeded_bytes(size);
    return message;
  }

  Ticket request(Message message) {
    return client
        ->request(std::move(message),
                  [this](Reply<Message>&& reply) { outcomes.push_back(std::move(reply)); })
        .value();
  }

  Ticket send(Message message, Stream more = {}) {
    const auto on_sent = [this](const Reply<void>& sent) {
      outcomes.push_back(sent.map([] { return Message{}; }));
    };
    return client->send(std::move(message), on_sent, std::move(more)).value();
  }

  /// The one packet that has been sent since the last look.
  RmppPacket only_sent() {
    const auto sent = port.take_sent();
    EXPECT_EQ(sent.size(), 1U);
    return sent.empty() ? RmppPacket{} : sent.back().packet();
  }

  std::vector<std::uint32_t> segments_sent() {
    std::vector<std::uint32_t> segments;
    for (const auto& sent : port.take_sent()) segments.push_back(sent.packet().segment());
    return segments;
  }

  /// The start of a request of the peer's own.
  RmppPacket peer_request(std::uint64_t id = 0x5555'0000'0001, Method method = Method::get) const {
    RmppPacket packet;
    packet.set_base_version(1);
    packet.set_mgmt_class(options.mgmt_class);
    packet.set_class_version(options.class_version);
    packet.set_method(method);
    packet.set_transaction_id(id);
    if (wire::has_oui(options.mgmt_class)) wire::write_bits(&packet.bytes[37], 0, 24, kTestOui);
    return packet;
  }

  /// An ordinary MAD going the other way.
  static RmppPacket turned(RmppPacket packet) {
    packet.set_method(wire::flip_response_bit(packet.method()));
    std::fill_n(&packet.bytes[24], 12, 0);
    return packet;
  }

  static RmppPacket control(RmppPacket packet, RmppType type, RmppStatus status = {}) {
    std::fill_n(&packet.bytes[24], 12, 0);
    packet.set_rmpp_version(1);
    packet.set_rmpp_type(type);
    packet.set_rmpp_status(status);
    packet.set_response_time(wire::kUnspecifiedResponseTime);
    packet.set_active(true);
    return packet;
  }

  static RmppPacket ack_of(const RmppPacket& data, std::uint32_t segment, std::uint32_t window) {
    RmppPacket packet = control(turned(data), RmppType::ack);
    packet.set_segment(segment);
    packet.set_window_last(window);
    return packet;
  }

  /// One of `count` full segments, whose data bytes are its number.
  static RmppPacket segment_of(const RmppPacket& headers, std::uint32_t number,
                               std::uint32_t count) {
    RmppPacket packet = control(headers, RmppType::data);
    packet.set_segment(number);
    packet.set_first(number == 1);
    packet.set_last(number == count);
    packet.set_payload_length(number == count ? 220 : number == 1 ? 220 * count : 0);
    std::fill(&packet.bytes[wire::layout_of(packet.mgmt_class()).data_offset],
              packet.bytes.data() + packet.bytes.size(), number);
    return packet;
  }

  void inject(const RmppPacket& packet, const Address& from = kPeer) const {
    port.inject(from, packet.bytes);
  }

  void expect_ack(std::uint32_t segment, std::uint32_t window) {
    const RmppPacket packet = only_sent();
    EXPECT_EQ(packet.rmpp_type(), RmppType::ack);
    EXPECT_EQ(packet.segment(), segment);
    EXPECT_EQ(packet.window_last(), window);
  }

  RmppPacket expect_refusal(RmppStatus status) {
    const RmppPacket packet = only_sent();
    EXPECT_EQ(packet.rmpp_type(),
              status == RmppStatus::no_resources ? RmppType::stop : RmppType::abort);
    EXPECT_EQ(packet.rmpp_status(), status);
    EXPECT_TRUE(packet.active() && !packet.first() && !packet.last());
    EXPECT_EQ(packet.segment() | packet.window_last(), 0U);
    return packet;
  }

  void expect_failure(Failure::Kind kind, RmppStatus status = RmppStatus::normal) {
    ASSERT_EQ(outcomes.size(), 1U);
    ASSERT_FALSE(outcomes[0]);
    EXPECT_EQ(outcomes[0].error().kind, kind);
    EXPECT_EQ(outcomes[0].error().rmpp_status, status);
    outcomes.clear();
  }

  std::uint64_t dropped(Drop reason) const { return client->counters().dropped(reason); }

  /// Whatever a test has done, time clears it all away.
  void TearDown() override {
    clock.run();
    if (!client) return;
    const ClientCounters& counters = client->counters();
    EXPECT_EQ(counters.active + counters.lingering + counters.reassembly_bytes, 0U);
  }

  sim::VirtualScheduler clock;
  test::ScriptedPort port;
  ClientOptions options{
      .mgmt_class = kVendorClass, .oui = kTestOui, .patience = {1s, 2}, .receive_window = 3};
  std::vector<Message> requests;
  std::vector<Reply<Message>> outcomes;
  std::unique_ptr<Client> client;
};

}  // namespace weft::mad
