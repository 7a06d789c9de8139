#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "kernel/soft_roce.hpp"

namespace weft::host {
namespace {

class SoftRoce : public testing::Test {
 protected:
  std::unique_ptr<mad::Client> client_on(mad::Port& port, mad::Client::Handler handler = {}) {
    return opened(mad::Client::open(port, loop, options, std::move(handler)));
  }

  std::unique_ptr<mad::Client> echo_on(mad::Port& port) {
    auto self = std::make_shared<mad::Client*>();
    auto client = client_on(port, [this, self](mad::Message&& request) {
      heard_from = request.address;
      EXPECT_TRUE((*self)->respond(request, wire::Status::ok, request.data));
    });
    *self = client.get();
    return client;
  }

  void expect_echo(mad::Client& client, const mad::Address& to, std::size_t size) {
    mad::Message request = mad::make_request(to, Method::get, 0x11);
    request.data = test::seeded_bytes(size);
    const auto response = mad::call(loop, client, request);
    ASSERT_TRUE(response) << to_string(response.error());
    EXPECT_TRUE(response->data == request.data);
  }

  static mad::Address address_of(const QueuePair& queue_pair, std::uint32_t q_key) {
    mad::Address address = kQueuePair1;
    address.remote_qp = queue_pair.number();
    address.q_key = q_key;
    return address;
  }

  EventLoop loop;
  mad::ClientOptions options = options_for(kVendor, mad::Segmentation::automatic);
  mad::Address heard_from;
  std::unique_ptr<UmadPort> umad = opened(UmadPort::open(loop, kSoftRoce));
};

TEST_F(SoftRoce, AnEthernetPortIsNotChosenUnasked) {
  EXPECT_TRUE(
      UmadPort::open(loop, {.device = "rxe0"}).error().message.starts_with("only Ethernet"));
}

TEST_F(SoftRoce, TheKernelsRmppAtBothEnds) {
  const auto server = echo_on(*umad);
  expect_echo(*client_on(*umad), kQueuePair1, 100'000);
}

TEST_F(SoftRoce, AReplyFollowsTheGrhBack) {
  const auto server = echo_on(*umad);
  mad::Address to = kQueuePair1;
  to.global->traffic_class = 0x20;
  expect_echo(*client_on(*umad), to, 216);
  ASSERT_TRUE(heard_from.global);
  EXPECT_EQ(heard_from.global->remote_gid, kOwnGid);
  EXPECT_EQ(heard_from.global->local_gid, kOwnGid);  // which is not the port's first
  EXPECT_NE(umad->status().gid, kOwnGid);
  EXPECT_EQ(heard_from.global->traffic_class, 0x20);
  EXPECT_EQ(heard_from.p_key, PKey(0xFFFF));
}

TEST_F(SoftRoce, EveryRetryReachesASilentPeer) {
  options.patience = {100ms, 3};
  int copies = 0;
  const auto silent = client_on(*umad, [&](mad::Message&&) { ++copies; });
  const auto client = client_on(*umad);
  const auto response = mad::call(loop, *client, mad::make_request(kQueuePair1, Method::get, 1));
  EXPECT_EQ(response.error().kind, mad::Failure::Kind::timeout);
  EXPECT_EQ(copies, 4);
}

TEST_F(SoftRoce, RefusalsNameTheirCause) {
  const auto first = client_on(*umad, [](mad::Message&&) {});
  EXPECT_EQ(mad::Client::open(*umad, loop, options, [](mad::Message&&) {}).error().message,
            "cannot serve class 0x30 on rxe0 port 1: another program does; stop it first");
  mad::Address to = kQueuePair1;
  to.p_key = PKey(5);
  EXPECT_EQ(first->send(mad::make_request(to, Method::send, 1)).error().message,
            "rxe0 port 1 is not in partition 0x0005");
}

TEST_F(SoftRoce, ARequestWaitsWhileOldTablesAreReadAgain) {
  const auto client = client_on(*umad);
  std::this_thread::sleep_for(1100ms);
  mad::Address to = kQueuePair1;
  to.p_key = PKey(5);
  std::optional<mad::Failure> failure;
  ASSERT_TRUE(client->request(mad::make_request(to, Method::get, 1),
                              [&](mad::Reply<mad::Message>&& reply) { failure = reply.error(); }));
  loop.run_until([&] { return failure.has_value(); });
  EXPECT_EQ(to_string(*failure), "could not send (rxe0 port 1 is not in partition 0x0005)");
}

bool run_tool(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

TEST_F(SoftRoce, APortWhoseDeviceIsRemovedIsLostEvenIfThatComesBack) {
  const PortChoice second{.device = "rxe1", .allow_ethernet = true};
  const auto add_device = [] {
    return run_tool({"/bin/rdma", "link", "add", "rxe1", "type", "rxe", "netdev", "d1"});
  };
  const auto remove_device = [] { return run_tool({"/bin/rdma", "link", "delete", "rxe1"}); };
  ASSERT_TRUE(run_tool({"/bin/ip", "link", "add", "d1", "up", "type", "dummy"}) && add_device());
  const auto port = opened(UmadPort::open(loop, second));
  const auto server = echo_on(*port);
  std::string why;
  port->when_lost([&](const Error& error) { why = error.message; });

  ASSERT_TRUE(remove_device() && add_device());
  mad::Timer deadline(loop);
  deadline.start(10s, [&] { loop.stop(); });
  loop.run_until([&] { return !why.empty(); });
  EXPECT_EQ(why, "rxe1 port 1 has gone, as after a driver reload or a firmware reset");
  EXPECT_EQ(port->status().state, wire::PortState::down);
  EXPECT_EQ(opened(UmadPort::open(loop, second))->status().state, wire::PortState::active);
  EXPECT_TRUE(remove_device());
}

TEST_F(SoftRoce, OthersThanRootAreToldWhatToDo) {
  ASSERT_EQ(seteuid(1000), 0);
  const auto refused = UmadPort::open(loop, kSoftRoce);
  ASSERT_EQ(seteuid(0), 0);
  EXPECT_TRUE(
      refused.error().message.starts_with("no permission to open rxe0 port 1; run as root"));
}

TEST_F(SoftRoce, OnePortHasOneManager) {
  if (access("/dev/infiniband/issm0", F_OK) != 0) GTEST_SKIP() << "later kernels have none on RoCE";
  const auto second = opened(UmadPort::open(loop, kSoftRoce));
  ASSERT_TRUE(umad->set_is_sm(true));
  EXPECT_EQ(second->set_is_sm(true).error().message,
            "another subnet manager runs on rxe0 port 1; stop it, or choose another port");
  ASSERT_TRUE(umad->set_is_sm(false));
  EXPECT_TRUE(second->set_is_sm(true));
}

TEST_F(SoftRoce, OurQueuePairAndTheKernelsExchangeMadsAndRmpp) {
  const auto verbs = opened(VerbsPort::open(loop, {.port = kSoftRoce}));
  const auto on_ours = echo_on(*verbs);
  const auto on_theirs = echo_on(*umad);
  for (const std::size_t size : {216, 100'000}) {
    expect_echo(*on_ours, kQueuePair1, size);
    EXPECT_EQ(heard_from.remote_qp, verbs->queue_pair().number());
    expect_echo(*on_theirs, address_of(verbs->queue_pair(), mad::kGeneralQKey), size);
  }
}

TEST_F(SoftRoce, RmppBetweenQueuePairsWithKeysOfTheirOwn) {
  const auto shallow = opened(VerbsPort::open(loop, {.port = kSoftRoce, .q_key = 7, .depth = 8}));
  const auto deep = opened(VerbsPort::open(loop, {.port = kSoftRoce, .q_key = 7}));
  const auto server = echo_on(*deep);
  options.receive_window = 4;
  expect_echo(*client_on(*shallow), address_of(deep->queue_pair(), 7), 50'000);
}

TEST_F(SoftRoce, RawDatagramsNeedTheRightKey) {
  std::vector<std::vector<std::uint8_t>> received;
  const auto keep = [&](const mad::Address& from, wire::ByteSpan data) {
    heard_from = from;
    received.emplace_back(data.begin(), data.end());
  };
  const auto sender = opened(QueuePair::open(loop, {.port = kSoftRoce, .q_key = 1}, keep));
  const auto receiver = opened(QueuePair::open(loop, {.port = kSoftRoce, .q_key = 2}, keep));
  const auto largest = test::seeded_bytes(sender->max_datagram_size());
  const auto small = test::seeded_bytes(3);
  ASSERT_GT(largest.size(), wire::kMadSize);
  EXPECT_FALSE(sender->send(address_of(*receiver, 2), test::seeded_bytes(largest.size() + 1)));

  ASSERT_TRUE(sender->send(address_of(*receiver, 3), small));
  ASSERT_TRUE(sender->send(address_of(*receiver, 2), largest));
  ASSERT_TRUE(await(loop, [&] { return !received.empty(); }));
  ASSERT_TRUE(receiver->set_keys(kDefaultPartition, 3));
  ASSERT_TRUE(sender->send(address_of(*receiver, 2), largest));
  ASSERT_TRUE(sender->send(address_of(*receiver, 3), small));
  ASSERT_TRUE(await(loop, [&] { return received.size() >= 2; }));
  EXPECT_TRUE(received == (std::vector{largest, small}));
  EXPECT_EQ(heard_from.remote_qp, sender->number());
  EXPECT_EQ(heard_from.global->remote_gid, kOwnGid);
  EXPECT_FALSE(receiver->set_keys(PKey(5), 3));
}

}  // namespace
}  // namespace weft::host
