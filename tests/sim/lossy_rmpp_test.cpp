// The MAD library on the model of Linux's RMPP, in a fabric that loses packets.

#include "sim/test_bench.hpp"
#include "weft/mad/blocking.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/wire/class_port_info.hpp"

namespace weft::sim {
namespace {

/// Bob asks, and alice serves.
class LossyRmpp : public TestBench, public testing::WithParamInterface<std::uint64_t> {
 protected:
  static constexpr std::size_t kNodes = 702;

  LossyRmpp() : TestBench({.seed = GetParam()}) { bring_up(); }

  void serve_tables() {
    const auto answer = [this](mad::Message&& request) {
      wire::ClassPortInfo info;
      info.set_response_time_value(16);
      constexpr std::size_t kStride = wire::kRecordStride<wire::NodeRecord>;
      const std::vector<std::uint8_t> table(kNodes * kStride);
      EXPECT_TRUE(request.header.method() == wire::Method::get
                      ? server->respond(request, wire::Status::ok, info.bytes)
                      : server->respond(request, wire::Status::ok, table, kStride));
    };
    server = mad::Client::open(*alice, scheduler,
                               {.mgmt_class = wire::MgmtClass::sa, .class_version = 2}, answer)
                 .value();
  }

  std::size_t count_nodes(mad::SaClient& sa) {
    const auto table = mad::wait_for<std::vector<wire::NodeRecord>>(
        scheduler, [&](const auto& done) { sa.get_table(wire::Query<wire::NodeRecord>(), done); });
    return table ? table->size() : 0;
  }

  std::unique_ptr<mad::Port> bob = network.open_port({kBob, 1});
  std::unique_ptr<mad::Client> server;
};

TEST_P(LossyRmpp, AMegabyteGoesEachWay) {
  const mad::ClientOptions options{.mgmt_class = wire::MgmtClass{0x30}, .oui = 0x1405};
  server = mad::Client::open(*alice, scheduler, options, [this](mad::Message&& request) {
             EXPECT_TRUE(server->respond(request, wire::Status::ok, request.data));
           }).value();
  const auto client = mad::Client::open(*bob, scheduler, options).value();
  mad::Message message = mad::make_request({.remote_lid = lid_of(kAlice)}, wire::Method::get, 0x10);
  message.data.assign(1'000'000, 7);
  network.impair({.loss = 0.0005});
  const auto response = mad::call(scheduler, *client, message);
  ASSERT_TRUE(response) << to_string(response.error());
  EXPECT_TRUE(response->data == message.data);
}

TEST_P(LossyRmpp, ATableGetsTheTimeThatItNeedsAlsoAfterALongPause) {
  serve_tables();
  const auto sa = mad::SaClient::open(*bob, scheduler).value();
  network.impair({.loss = 0.02});
  EXPECT_EQ(count_nodes(*sa), kNodes);
  scheduler.run_for(1h);
  EXPECT_EQ(count_nodes(*sa), kNodes);
}

TEST_P(LossyRmpp, ADeadSaGetsNoMoreTime) {
  serve_tables();
  const auto sa = mad::SaClient::open(*bob, scheduler).value();
  EXPECT_EQ(count_nodes(*sa), kNodes);
  network.silence(kAlice);
  scheduler.run_for(1h);
  const TimePoint start = scheduler.now();
  EXPECT_EQ(count_nodes(*sa), 0U);
  EXPECT_LT(scheduler.now() - start, 8s);
}

INSTANTIATE_TEST_SUITE_P(Seeds, LossyRmpp, testing::Range<std::uint64_t>(1, 7));

}  // namespace
}  // namespace weft::sim
