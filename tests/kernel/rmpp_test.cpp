#include "kernel/soft_roce.hpp"

namespace weft::host {
namespace {

using mad::Segmentation;

enum class Ours { asks, serves };

/// One end is the library's RMPP, and the other the kernel's.
class AgainstTheKernel : public testing::TestWithParam<std::tuple<MgmtClass, Ours>> {
 protected:
  AgainstTheKernel() {
    const bool we_ask = std::get<Ours>(GetParam()) == Ours::asks;
    const auto options = [&](bool library) {
      return options_for(mgmt_class, library ? Segmentation::library : Segmentation::automatic);
    };
    asker = opened(mad::Client::open(*asking_port, loop, options(we_ask)));
    server =
        opened(mad::Client::open(*serving_port, loop, options(!we_ask),
                                 [this](mad::Message&& request) { serve(std::move(request)); }));
    ours = we_ask ? asker.get() : server.get();
  }

  void serve(mad::Message&& request) {
    if (auto response = mad::make_response(request)) {
      response->data = response_data;
      response->rmpp = true;
      EXPECT_TRUE(server->send(std::move(*response)));
    }
    served = std::move(request);
  }

  std::vector<std::size_t> sizes() const {
    const std::size_t segment = wire::layout_of(mgmt_class).data_size;
    return {0, 1, segment, segment + 1, 1'000'000};
  }

  static mad::Message rmpp_message(Method method, std::size_t size) {
    mad::Message message = mad::make_request(kQueuePair1, method, 0x11);
    message.data = test::seeded_bytes(size, size);
    message.rmpp = true;
    return message;
  }

  void expect_clean_end(std::uint64_t least_packets) {
    EXPECT_TRUE(await(loop, [&] { return ours->counters().active == 0; }));
    const mad::ClientCounters& counters = ours->counters();
    EXPECT_EQ(counters.rmpp_errors + counters.timeouts + counters.send_failures, 0U);
    // The library saw single segments, so the other end did not.
    EXPECT_GT(counters.packets_sent + counters.packets_received, least_packets);
    const mad::ClientCounters& theirs = (ours == asker.get() ? server : asker)->counters();
    EXPECT_LE(theirs.packets_sent + theirs.packets_received, 2 * sizes().size());
  }

  const MgmtClass mgmt_class = std::get<MgmtClass>(GetParam());
  EventLoop loop;
  std::unique_ptr<UmadPort> asking_port = opened(UmadPort::open(loop, kSoftRoce));
  std::unique_ptr<UmadPort> serving_port = opened(UmadPort::open(loop, kSoftRoce));
  std::vector<std::uint8_t> response_data;
  std::optional<mad::Message> served;
  std::unique_ptr<mad::Client> asker;
  std::unique_ptr<mad::Client> server;
  mad::Client* ours = nullptr;
};

TEST_P(AgainstTheKernel, OneWay) {
  for (const std::size_t size : sizes()) {
    served.reset();
    const mad::Message message = rmpp_message(Method::send, size);
    ASSERT_TRUE(
        mad::wait_for<void>(loop, [&](const auto& done) { return asker->send(message, done); }));
    ASSERT_TRUE(await(loop, [&] { return served.has_value(); })) << size;
    EXPECT_TRUE(served->data == message.data) << size;
  }
  expect_clean_end(4600);
}

TEST_P(AgainstTheKernel, ResponseByRmpp) {
  for (const std::size_t size : sizes()) {
    response_data = test::seeded_bytes(size, size + 1);
    const auto response =
        mad::call(loop, *asker, mad::make_request(kQueuePair1, Method::get_table, 0x11));
    ASSERT_TRUE(response) << size << ": " << to_string(response.error());
    EXPECT_TRUE(response->data == response_data) << size;
  }
  expect_clean_end(4600);
}

TEST_P(AgainstTheKernel, DoubleSided) {
  for (const std::size_t size : sizes()) {
    response_data = test::seeded_bytes(size, size + 1);
    const mad::Message request = rmpp_message(Method::get_multi, size);
    const auto response = mad::call(loop, *asker, request);
    ASSERT_TRUE(response) << size << ": " << to_string(response.error());
    EXPECT_TRUE(served->data == request.data && response->data == response_data) << size;
  }
  expect_clean_end(9200);
}

TEST(KernelRmpp, ResendsTheSegmentsOfARequest) {
  EventLoop loop;
  const auto asking_port = opened(UmadPort::open(loop, kSoftRoce));
  const auto deaf_port = opened(UmadPort::open(loop, kSoftRoce));
  mad::ClientOptions options = options_for(kVendor, Segmentation::automatic);
  options.patience.retries = 1;
  const auto asker = opened(mad::Client::open(*asking_port, loop, options));
  const auto deaf = opened(mad::Client::open(
      *deaf_port, loop, options_for(kVendor, Segmentation::off), [](mad::Message&&) {}));

  mad::Message request = mad::make_request(kQueuePair1, Method::get, 0x11);
  request.data.resize(1000);
  EXPECT_FALSE(mad::call(loop, *asker, request));
  EXPECT_EQ(asker->counters().packets_sent, 2U);
  EXPECT_EQ(deaf->counters().dropped(mad::Drop::stray_rmpp), 4U);
}

std::string name_of_case(const testing::TestParamInfo<AgainstTheKernel::ParamType>& info) {
  return std::string(std::get<MgmtClass>(info.param) == kVendor ? "Vendor" : "Sa") +
         (std::get<Ours>(info.param) == Ours::asks ? "WeAsk" : "WeServe");
}

INSTANTIATE_TEST_SUITE_P(Rmpp, AgainstTheKernel,
                         testing::Combine(testing::Values(MgmtClass::sa, kVendor),
                                          testing::Values(Ours::asks, Ours::serves)),
                         name_of_case);

}  // namespace
}  // namespace weft::host
