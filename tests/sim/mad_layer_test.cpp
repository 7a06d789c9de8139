#include "weft/sim/hosts/mad_layer.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "sim/test_bench.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::sim {
namespace {

using wire::Method;
using wire::RmppPacket;
using wire::RmppType;
using Bytes = std::vector<std::uint8_t>;

/// An SA-class agent on a port.
struct Program final : MadLayer::Receiver {
  Program(MadLayer& on, bool rmpp, bool serves) : layer(on) {
    mad::Registration registration{
        .mgmt_class = wire::MgmtClass::sa, .class_version = 2, .port_rmpp = rmpp};
    if (serves) registration.methods.set();
    id = layer.register_agent(registration, *this).value();
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { layer.unregister_agent(id); }

  void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
    got.on_packet(from, packet);
  }
  void on_timeout(const mad::Address& /*to*/, const wire::MadHeader& request) override {
    got.on_no_response(request);
  }
  RmppPacket last() const { return wire::decode<RmppPacket>(got.items.back().bytes); }

  MadLayer& layer;
  mad::AgentId id;
  Inbox got;
};

class Kernel : public TestBench {
 protected:
  explicit Kernel(const NetworkOptions& options = {}) : TestBench(options) { bring_up(); }

  /// With `data_size`, an RMPP message whose data count upward.
  static Bytes sa_message(Method method, std::uint64_t transaction,
                          std::optional<std::size_t> data_size = {}) {
    RmppPacket header;
    header.set_base_version(1);
    header.set_mgmt_class(wire::MgmtClass::sa);
    header.set_class_version(2);
    header.set_method(method);
    header.set_transaction_id(transaction);
    header.set_active(data_size.has_value());
    Bytes bytes(header.bytes.begin(), header.bytes.end());
    bytes.resize(56 + data_size.value_or(200));
    std::iota(bytes.begin() + 56, bytes.end(), 0);
    return bytes;
  }

  static RmppPacket segment(std::uint32_t number, bool last, std::uint32_t length = 0) {
    auto packet = wire::decode<RmppPacket>(sa_message(Method::set, 7, 200));
    packet.set_rmpp_version(1);
    packet.set_rmpp_type(RmppType::data);
    packet.set_segment(number);
    packet.set_first(number == 1);
    packet.set_last(last);
    packet.set_payload_length(length);
    return packet;
  }

  Result<void> send(Program& from, NodeIndex to, wire::ByteSpan bytes, Patience patience = {}) {
    Result<void> sent = from.layer.send(from.id, {.remote_lid = lid_of(to), .p_key = PKey(0xFFFF)},
                                        bytes, patience);
    scheduler.run_for(1ms);
    return sent;
  }

  MadLayer& near = network.mad_layer({kAlice, 1});
  MadLayer& far = network.mad_layer({kBob, 1});
};

TEST_F(Kernel, ResponsesGoToTheAgentThatAskedAndOnlyOnce) {
  Program first(near, false, false);
  Program second(near, false, false);
  Program server(far, false, true);
  ASSERT_TRUE(send(first, kBob, sa_message(Method::get, 0xABCD'0000'0007), {1s}));
  ASSERT_TRUE(send(second, kBob, sa_message(Method::get, 7), {1s}));
  EXPECT_FALSE(send(second, kBob, sa_message(Method::get, 7), {1s})) << "it is still outstanding";
  EXPECT_EQ(server.last().transaction_id(), (std::uint64_t{second.id.value} << 32U) | 7);

  const Bytes response = sa_message(Method::get_response, server.last().transaction_id());
  ASSERT_TRUE(send(server, kAlice, response));
  ASSERT_TRUE(send(server, kAlice, response));
  scheduler.run();
  EXPECT_EQ(second.got.items.size(), 1U);
  EXPECT_TRUE(second.got.timeouts.empty());
  EXPECT_TRUE(first.got.items.empty());
  EXPECT_EQ(first.got.timeouts.size(), 1U);
}

TEST_F(Kernel, ARequestIsRepeatedAndThenTimesOut) {
  Program client(near, false, false);
  Program server(far, false, true);
  const TimePoint start = scheduler.now();
  ASSERT_TRUE(send(client, kBob, sa_message(Method::get, 7), {100ms, 2}));
  ASSERT_TRUE(scheduler.run_until([&] { return !client.got.timeouts.empty(); }, 1s));
  EXPECT_EQ(scheduler.now() - start, 300ms);
  EXPECT_EQ(server.got.items.size(), 3U);
}

TEST_F(Kernel, AnUnclaimedGetIsRefused) {
  Program client(near, false, false);
  ASSERT_TRUE(send(client, kBob, sa_message(Method::get, 1), {1s}));
  EXPECT_EQ(client.last().status(), wire::Status::unsupported_attribute);
  ASSERT_TRUE(send(client, kBob, sa_message(Method::get_table, 2), {1s}));
  ASSERT_TRUE(send(client, kBob, sa_message(Method::get, 3))) << "its response is not awaited";
  EXPECT_EQ(client.got.items.size(), 1U);
}

TEST_F(Kernel, AMethodHasOneServerAndAPortOneManager) {
  mad::Registration registration{.mgmt_class = wire::MgmtClass::sa, .methods = 2};
  auto first = network.open_port({kBob, 1});
  const auto second = network.open_port({kBob, 1});
  ASSERT_TRUE(first->register_agent(registration, inbox) && first->set_is_sm(true));
  EXPECT_FALSE(second->register_agent(registration, inbox));
  EXPECT_FALSE(second->set_is_sm(true));
  network.reboot(kBob);
  EXPECT_TRUE(get<wire::PortInfo>(kBob).has(wire::capability::kIsSm));
  first.reset();
  EXPECT_FALSE(get<wire::PortInfo>(kBob).has(wire::capability::kIsSm));
  EXPECT_TRUE(second->register_agent(registration, inbox));
}

TEST_F(Kernel, AGlobalHeaderMustNameTheReceiver) {
  Program client(near, false, false);
  Program server(far, false, true);
  wire::GuidInfo guids;
  guids.set_entry(1, Guid(0xA11A5));
  ASSERT_EQ(set(kBob, 0, guids), wire::Status::ok);
  for (const std::uint64_t guid : {0xBAD, 0xA11A5}) {
    const mad::Address to{.remote_lid = lid_of(kBob),
                          .p_key = PKey(0xFFFF),
                          .global = {{.remote_gid = {kDefaultSubnetPrefix, Guid(guid)}}}};
    ASSERT_TRUE(near.send(client.id, to, sa_message(Method::get, guid), {}));
  }
  scheduler.run();
  ASSERT_EQ(server.got.items.size(), 1U);
  EXPECT_EQ(server.got.items[0].from.global->local_gid.guid, Guid(0xA11A5));
  EXPECT_EQ(server.got.items[0].from.global->remote_gid.guid, Guid(0x101));
}

// The figures in the next two tests are those of Linux 6.1 and 6.12.
TEST_F(Kernel, SegmentsHaveTheLengthsAndWindowsOfLinux) {
  Program sender(near, true, false);
  Program raw(far, false, true);
  ASSERT_TRUE(send(sender, kBob, sa_message(Method::set, 7, 201)));
  ASSERT_EQ(raw.got.items.size(), 1U);
  EXPECT_EQ(raw.last().bytes[26], 3);
  EXPECT_EQ(raw.last().payload_length(), 241U);

  RmppPacket ack = raw.last();
  ack.set_method(wire::flip_response_bit(Method::set));
  ack.set_rmpp_type(RmppType::ack);
  ack.set_window_last(65);
  ASSERT_TRUE(send(raw, kAlice, ack.bytes));
  EXPECT_EQ(raw.last().bytes[26], 5);
  EXPECT_EQ(raw.last().payload_length(), 21U);
}

TEST_F(Kernel, AcknowledgesAsLinuxDoesAndKeepsEarlySegments) {
  Program raw(near, false, false);
  Program receiver(far, true, true);
  const auto last_ack = [&] { return std::pair(raw.last().segment(), raw.last().window_last()); };
  ASSERT_TRUE(send(raw, kBob, segment(1, false, 5).bytes));
  EXPECT_EQ(last_ack(), std::pair(1U, 65U));
  for (std::uint32_t number = 65; number > 2; --number)
    send(raw, kBob, segment(number, false).bytes);
  EXPECT_EQ(raw.got.items.size(), 1U);
  send(raw, kBob, segment(2, false).bytes);
  EXPECT_EQ(last_ack(), std::pair(65U, 129U));
  send(raw, kBob, segment(66, true, 21).bytes);
  send(raw, kBob, segment(66, true, 21).bytes);
  EXPECT_EQ(raw.got.items.size(), 4U);
  ASSERT_EQ(receiver.got.items.size(), 1U);
  EXPECT_EQ(receiver.got.items[0].bytes.size(), 56U + (65 * 200) + 1);
}

TEST_F(Kernel, BadAndAbandonedTransfersAreAborted) {
  Program raw(near, false, false);
  Program receiver(far, true, true);
  RmppPacket bad = segment(1, false);
  bad.set_rmpp_version(2);
  send(raw, kBob, bad.bytes);
  EXPECT_EQ(raw.last().rmpp_status(), wire::RmppStatus::bad_version);
  send(raw, kBob, segment(1, false).bytes);
  scheduler.run();
  EXPECT_EQ(raw.last().rmpp_status(), wire::RmppStatus::took_too_long);
  EXPECT_EQ(network.statistics().transactions, 0U);
}

TEST_F(Kernel, TablesArriveWholeThroughLossAndDuplication) {
  Program client(near, true, false);
  Program server(far, true, true);
  network.impair({.loss = 0.05, .duplication = 0.05});
  std::uint32_t transaction = 0;
  for (const std::size_t size : {0, 1, 200, 201, 13'000, 102'400}) {
    client.got.items.clear();
    server.got.items.clear();
    ASSERT_TRUE(send(client, kBob, sa_message(Method::get_multi, ++transaction, size), {10min, 5}));
    ASSERT_TRUE(scheduler.run_until([&] { return !server.got.items.empty(); }, 1min));
    const Bytes table =
        sa_message(Method::get_multi_response, server.last().transaction_id(), size);
    ASSERT_TRUE(send(server, kAlice, table, {.retries = 5}));
    scheduler.run();
    for (const Program* end : {&server, &client}) {
      ASSERT_EQ(end->got.items.size(), 1U) << size;
      const Bytes& got = end->got.items[0].bytes;
      EXPECT_TRUE(std::equal(got.begin() + 36, got.end(), table.begin() + 36, table.end())) << size;
    }
  }
  EXPECT_GT(network.statistics().mads_lost, 20U);
  EXPECT_EQ(network.statistics().transactions, 0U);
}

class NewerKernel : public Kernel {
 protected:
  NewerKernel() : Kernel({.limits_requests = true}) {}
};

TEST_F(NewerKernel, SaRequestsBeyondSixteenWaitInOrderWithNoTimerRunning) {
  Program client(near, false, false);
  Program other(near, false, false);
  Program server(far, false, true);
  for (std::uint64_t id = 1; id <= 18; ++id) {
    ASSERT_TRUE(send(client, kBob, sa_message(Method::get, id), {id <= 16 ? 1s : 10ms}));
  }
  EXPECT_FALSE(send(client, kBob, sa_message(Method::get, 18), {1s})) << "it is still waiting";
  scheduler.run_for(500ms);
  ASSERT_EQ(server.got.items.size(), 16U);
  EXPECT_TRUE(client.got.timeouts.empty());

  ASSERT_TRUE(
      send(server, kAlice, sa_message(Method::get_response, server.last().transaction_id())));
  EXPECT_EQ(static_cast<std::uint32_t>(server.last().transaction_id()), 17U);
  ASSERT_TRUE(send(other, kBob, sa_message(Method::get, 1), {1s}));
  ASSERT_TRUE(send(client, kBob, sa_message(Method::get, 19)));
  EXPECT_EQ(server.got.items.size(), 19U) << "neither another agent waits, nor a plain send";
  scheduler.run_for(10ms);
  EXPECT_EQ(static_cast<std::uint32_t>(server.last().transaction_id()), 18U);
  scheduler.run();
  EXPECT_EQ(client.got.timeouts.size(), 17U);
  EXPECT_EQ(network.statistics().transactions, 0U);
}

TEST_F(NewerKernel, ALiveNodeWaitsBehind128SmpsToASilentOne) {
  network.silence(kBob);
  const auto ask_node = [&](NodeIndex node) {
    wire::Smp smp = request(Method::get, wire::NodeInfo::kId);
    smp.direct_along(path_to(node));
    smp.set_transaction_id(++last_transaction);
    ASSERT_TRUE(alice->send(agent, {.remote_lid = kPermissiveLid}, smp.bytes, 200ms));
  };
  inbox.items.clear();
  for (int count = 0; count < 127; ++count) ask_node(kBob);
  ask_node(kCarol);
  ask_node(kBob);
  ask_node(kCarol);
  scheduler.run_for(199ms);
  EXPECT_EQ(inbox.items.size(), 1U);
  scheduler.run_for(2ms);
  EXPECT_EQ(inbox.items.size(), 2U);

  for (int count = 0; count < 200; ++count) ask_node(kBob);
  alice.reset();
  EXPECT_EQ(network.statistics().transactions, 0U);
}

}  // namespace
}  // namespace weft::sim
