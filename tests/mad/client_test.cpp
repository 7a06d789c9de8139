#include "mad/scripted_client.hpp"
#include "weft/mad/blocking.hpp"
#include "weft/wire/sm_info.hpp"
#include "weft/wire/smp.hpp"

namespace weft::mad {
namespace {

using Transactions = ScriptedClient;

TEST_F(Transactions, RetriesKeepTheIdThenTimeOut) {
  request(message_of(5));
  clock.run();
  ASSERT_EQ(port.sent.size(), 3U);
  EXPECT_EQ(port.sent[0].bytes, port.sent[2].bytes);
  EXPECT_EQ(port.sent[2].response_wait, 1s);
  expect_failure(Failure::Kind::timeout);
  EXPECT_EQ(client->counters().retries, 2U);
  EXPECT_EQ(port.counters().packets_sent, 3U);
}

TEST_F(Transactions, ThePortsReportOfSilenceRetriesAtOnce) {
  request(message_of(0));
  const RmppPacket sent = only_sent();
  port.receiver(kVendorClass)->on_no_response(wire::decode<wire::MadHeader>(sent.bytes));
  EXPECT_EQ(only_sent(), sent);
  inject(turned(sent));
  EXPECT_EQ(outcomes.at(0)->retries, 1U);
}

TEST_F(Transactions, APlainSendCompletesSoonAfterAndLeavesNoOldBytes) {
  send(message_of(200, Method::send));
  port.take_sent();
  send(message_of(1, Method::send));
  EXPECT_EQ(port.sent.at(0).response_wait, 0s);
  EXPECT_EQ(std::count(&port.sent[0].bytes[41], &port.sent[0].bytes[255], 0), 214);
  EXPECT_TRUE(outcomes.empty());
  clock.run_for(0s);
  EXPECT_EQ(outcomes.size(), 2U);
}

TEST_F(Transactions, ARejectedSendNeverCallsBack) {
  const auto never = [](auto&&) { ADD_FAILURE(); };
  port.refuses = true;
  EXPECT_FALSE(client->request(message_of(0), never));
  EXPECT_FALSE(client->request(message_of(1000), never));
  port.refuses = false;
  EXPECT_FALSE(client->request(message_of(0, Method::get_response), never));
  options.mgmt_class = MgmtClass::performance;
  reopen();
  EXPECT_FALSE(client->send(message_of(193), never));
  client->close();
  EXPECT_FALSE(client->send(message_of(0), never));
}

TEST_F(Transactions, ClosingCancelsAllInOrder) {
  std::vector<int> order;
  for (int i = 0; i < 4; ++i) {
    ASSERT_TRUE(client->request(message_of(i * 200), [&order, i](Reply<Message>&& reply) {
      EXPECT_EQ(reply.error().kind, Failure::Kind::cancelled);
      order.push_back(i);
    }));
  }
  inject(segment_of(peer_request(), 1, 2));
  client.reset();
  EXPECT_EQ(order, (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(clock.pending(), 0U);
  EXPECT_EQ(port.counters().clients, 0U);
}

TEST_F(Transactions, ACallbackMayDestroyTheClient) {
  for (const bool by_timeout : {false, true}) {
    reopen();
    port.take_sent();
    outcomes.clear();
    ASSERT_TRUE(client->request(message_of(0), [this](auto&&) { client.reset(); }));
    const RmppPacket response = segment_of(turned(only_sent()), 1, 1);
    request(message_of(0));
    by_timeout ? clock.run() : inject(response);
    expect_failure(Failure::Kind::cancelled);
  }
}

TEST_F(Transactions, EachDropHasItsReason) {
  const auto drops_as = [&](Drop reason, auto damage, std::size_t size = wire::kMadSize) {
    RmppPacket packet = peer_request();
    damage(packet);
    const std::uint64_t before = dropped(reason);
    port.inject(kPeer, std::span(packet.bytes).first(size));
    EXPECT_EQ(dropped(reason), before + 1) << name_of(reason);
  };
  drops_as(Drop::truncated, [](RmppPacket&) {}, 23);
  drops_as(Drop::truncated, [](RmppPacket&) {}, 39);
  drops_as(Drop::truncated, [](RmppPacket& p) { p = segment_of(p, 1, 1); }, 255);
  drops_as(Drop::bad_base_version, [](RmppPacket& p) { p.set_base_version(2); });
  drops_as(Drop::wrong_class, [](RmppPacket& p) { p.set_mgmt_class(MgmtClass::sa); });
  drops_as(Drop::wrong_class, [](RmppPacket& p) { p.set_class_version(9); });
  drops_as(Drop::wrong_class, [](RmppPacket& p) { p.bytes[39] = 0; });
  options.methods = {Method::set};
  reopen();
  drops_as(Drop::unserved_request, [](RmppPacket&) {});
  EXPECT_TRUE(requests.empty());
}

TEST_F(Transactions, RolesDivideTheRequests) {
  options.mgmt_class = MgmtClass::smp;
  const auto served = [&](Role role, Method method, wire::AttributeId attribute) {
    options.role = role;
    reopen();
    requests.clear();
    RmppPacket packet = peer_request(1, method);
    packet.set_attribute_id(attribute);
    inject(packet);
    return !requests.empty();
  };
  for (const Role role : {Role::agent, Role::manager, Role::both}) {
    EXPECT_EQ(served(role, Method::trap, 2), role != Role::agent);
    EXPECT_EQ(served(role, Method::set, wire::SmInfo::kId), role != Role::agent);
    EXPECT_EQ(served(role, Method::get, 0x11), role != Role::manager);
  }
}

TEST(Registration, OneAgentAndOneManagerPerClass) {
  sim::VirtualScheduler clock;
  test::Loopback loopback(clock, 1);
  const auto open = [&](
                        Role role, Client::Handler handler = [](Message&&) {}) {
    return Client::open(loopback.port(1), clock, {.mgmt_class = MgmtClass::sa, .role = role},
                        std::move(handler));
  };
  const auto agent = open(Role::agent);
  const auto manager = open(Role::manager);
  EXPECT_TRUE(agent && manager && open(Role::both, nullptr));
  EXPECT_FALSE(open(Role::agent));
  EXPECT_EQ(loopback.port(1).counters().failed_registrations, 1U);
  EXPECT_FALSE(Client::open(loopback.port(1), clock, {.mgmt_class = kVendorClass}));
}

TEST(Blocking, ReturnsTheResponseOrTheFailure) {
  sim::VirtualScheduler clock;
  test::Loopback loopback(clock, 2);
  const ClientOptions options{.mgmt_class = MgmtClass::connection};
  std::unique_ptr<Client> server = Client::open(loopback.port(1), clock, options, [&](Message&& m) {
                                     EXPECT_TRUE(server->respond(m, wire::Status::busy));
                                   }).value();
  const auto client = Client::open(loopback.port(2), clock, options).value();
  const auto ask = [&](int lid, std::size_t size) {
    Message request = make_request({.remote_lid = Lid(lid)}, Method::get, 1);
    request.data.resize(size);
    return call(clock, *client, request);
  };
  EXPECT_EQ(ask(1, 232)->header.status(), wire::Status::busy);
  EXPECT_EQ(ask(1, 233).error().kind, Failure::Kind::send_failed);
  EXPECT_EQ(ask(3, 0).error().kind, Failure::Kind::timeout);
}

Message incoming(MgmtClass mgmt_class, Method method) {
  Message request = make_request(kPeer, method, 0x35, 0x1234'5678);
  request.header.set_mgmt_class(mgmt_class);
  request.header.set_class_version(7);
  std::ranges::fill(request.class_header, 0xAB);
  return request;
}

TEST(Responses, Methods) {
  const auto method_for = [](int method, MgmtClass mgmt_class = MgmtClass::sa) {
    const auto response = make_response(incoming(mgmt_class, static_cast<Method>(method)));
    return response ? static_cast<int>(response->header.method()) : 0;
  };
  const std::vector<std::pair<int, int>> pairs{
      {0x01, 0x81}, {0x02, 0x81}, {0x03, 0},    {0x05, 0x07}, {0x06, 0x86}, {0x07, 0},
      {0x12, 0x92}, {0x13, 0x93}, {0x14, 0x94}, {0x15, 0x95}, {0x81, 0}};
  for (const auto& [request, response] : pairs) EXPECT_EQ(method_for(request), response) << request;

  const auto baseboard = make_response(incoming(MgmtClass::baseboard, Method::send)).value();
  EXPECT_EQ(baseboard.header.method(), Method::send);
  EXPECT_EQ(baseboard.header.attribute_modifier(), 0x1234'5679U);
  EXPECT_FALSE(make_response(baseboard));
}

TEST(Responses, TheAddressLeadsBack) {
  Message request = incoming(MgmtClass::performance, Method::get);
  request.address = {Lid(7),
                     Lid(9),
                     kSmpQp,
                     0,
                     PKey(0x8005),
                     3,
                     GlobalRoute{{1, Guid(2)}, {1, Guid(3)}, 0x12345, 6, 1}};
  Address expected = request.address;
  expected.remote_qp = kGeneralQp;
  expected.q_key = kGeneralQKey;
  expected.global->hop_limit = 255;
  const Message response = make_response(request).value();
  EXPECT_EQ(response.address, expected);
  EXPECT_EQ(response.class_header, request.class_header);
}

TEST_F(Transactions, AnSaResponseKeepsTheMaskAndHidesTheKey) {
  options.mgmt_class = MgmtClass::sa;
  reopen();
  const Message request = incoming(MgmtClass::sa, Method::get_table);
  ASSERT_TRUE(client->respond(request, wire::Status::ok, test::seeded_bytes(112), 108));
  RmppPacket packet = only_sent();
  const auto header = wire::decode<wire::SaHeader>(std::span(packet.bytes).subspan(36));
  EXPECT_TRUE(packet.active());
  EXPECT_EQ(packet.transaction_id(), 0U);
  EXPECT_EQ(packet.class_version(), 7);
  EXPECT_EQ(header.sm_key(), Secret());
  EXPECT_EQ(header.attribute_offset(), 14);
  EXPECT_EQ(header.component_mask(), 0xABAB'ABAB'ABAB'ABAB);

  ASSERT_TRUE(client->respond(incoming(MgmtClass::sa, Method::get), wire::sa_status::kNoRecords));
  packet = only_sent();
  EXPECT_FALSE(packet.active());
  EXPECT_EQ(packet.bytes[45], 0);
}

TEST_F(Transactions, ADirectedResponseKeepsItsRoute) {
  options.mgmt_class = MgmtClass::directed_smp;
  reopen();
  auto smp = wire::decode<wire::Smp>(peer_request().bytes);
  smp.direct_along(wire::DirectedPath().then(1).then(19));
  smp.set_hop_pointer(3);
  smp.set_m_key(Secret(5));
  smp.set_return_path(test::seeded_bytes(64));
  smp.set_data(test::seeded_bytes(64, 2));
  port.inject({.remote_lid = kPermissiveLid, .remote_qp = kSmpQp}, smp.bytes);
  const auto data = test::seeded_bytes(21, 3);
  ASSERT_TRUE(client->respond(requests.at(0), wire::Status::invalid_value, data));

  smp.set_method(Method::get_response);
  smp.set_returning(true);
  smp.set_smp_status(wire::Status::invalid_value);
  smp.set_data(data);
  EXPECT_EQ(port.sent.at(0).to.remote_qp, kSmpQp);
  EXPECT_EQ(only_sent().bytes, smp.bytes);
}

}  // namespace
}  // namespace weft::mad
