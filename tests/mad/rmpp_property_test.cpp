#include <cstdlib>

#include "mad/scripted_client.hpp"

namespace weft::mad {
namespace {

struct Tally {
  std::size_t exact = 0;
  std::size_t failed = 0;
};

/// Up to four transfers at once between two clients that both ask and serve.
class Exchange {
 public:
  explicit Exchange(std::uint64_t seed)
      : random_(seed), loopback_(clock_, 2, {share(), share(), share(), seed}) {
    const ClientOptions options{
        .mgmt_class = std::array{MgmtClass::sa, kVendorClass, MgmtClass::device}[random_.below(3)],
        .oui = kTestOui,
        .patience = {10ms, static_cast<unsigned>(random_.between(2, 12))},
        .receive_window = static_cast<std::uint32_t>(random_.between(1, 32))};
    for (int end = 0; end < 2; ++end) {
      ends_[end] = Client::open(loopback_.port(end + 1), clock_, options, [this, end](Message&& m) {
                     serve(*ends_[end], m);
                   }).value();
    }
  }

  void run(Tally& tally) {
    transfers_.resize(random_.between(1, 4));
    for (std::size_t i = 0; i < transfers_.size(); ++i) start(i);
    clock_.run();

    for (const Transfer& transfer : transfers_) {
      ASSERT_EQ(transfer.completions, 1);
      EXPECT_TRUE(!transfer.succeeded || transfer.deliveries > 0);
      // An ordinary request is served again when it is repeated; an RMPP message never is.
      EXPECT_TRUE(!transfer.request_by_rmpp || transfer.deliveries <= 1);
      ++(transfer.succeeded ? tally.exact : tally.failed);
    }
    for (const auto& end : ends_) {
      const ClientCounters& counters = end->counters();
      EXPECT_EQ(counters.active + counters.lingering + counters.reassembly_bytes, 0U);
    }
  }

 private:
  struct Transfer {
    bool request_by_rmpp = false;
    std::vector<std::uint8_t> request;
    std::vector<std::uint8_t> response;
    int deliveries = 0;
    int completions = 0;
    bool succeeded = false;
  };

  double share() { return static_cast<double>(random_.below(31)) / 100; }

  std::vector<std::uint8_t> some_data() {
    const std::size_t segment = std::array{192, 200, 216}[random_.below(3)];
    const std::size_t at_an_edge = random_.between(1, 4) * segment + random_.below(3) - 1;
    const std::array<std::size_t, 4> sizes{random_.below(3), at_an_edge, random_.below(3000),
                                           random_.below(20'000)};
    return test::seeded_bytes(sizes[random_.below(sizes.size())], random_.next());
  }

  /// Half of the time the data come as a stream, of known or unknown length.
  Stream attach(const std::vector<std::uint8_t>& data, Message& message) {
    message.rmpp = true;
    if (random_.chance(0.5)) {
      message.data = data;
      return {};
    }
    const auto produce = [&data, done = std::size_t{0},
                          piece = random_.between(1, 700)](std::vector<std::uint8_t>& out) mutable {
      const std::size_t end = std::min(done + piece, data.size());
      out.insert(out.end(), data.data() + std::exchange(done, end), data.data() + end);
      return done < data.size();
    };
    return {produce, random_.chance(0.5) ? std::optional(data.size()) : std::nullopt};
  }

  void start(std::size_t index) {
    Transfer& transfer = transfers_[index];
    const std::size_t from = random_.below(2);
    const auto method = std::array{Method::send, Method::get_table, Method::set}[random_.below(3)];
    Message message = make_request({.remote_lid = Lid(2 - from)}, method, 1, index);
    transfer.request_by_rmpp = method != Method::get_table;
    if (transfer.request_by_rmpp) transfer.request = some_data();
    transfer.response = some_data();
    const auto complete = [&transfer](const auto& outcome) {
      ++transfer.completions;
      transfer.succeeded = outcome.has_value();
    };
    if (method == Method::send) {
      Stream more = attach(transfer.request, message);
      ASSERT_TRUE(ends_[from]->send(std::move(message), complete, std::move(more)));
      return;
    }
    message.data = transfer.request;
    message.rmpp = transfer.request_by_rmpp;
    ASSERT_TRUE(ends_[from]->request(std::move(message), [=, &transfer](Reply<Message>&& reply) {
      EXPECT_TRUE(!reply || reply->data == transfer.response);
      complete(reply);
    }));
  }

  void serve(Client& server, const Message& request) {
    Transfer& transfer = transfers_.at(request.header.attribute_modifier());
    ++transfer.deliveries;
    EXPECT_TRUE(!request.rmpp || request.data == transfer.request);
    if (auto response = make_response(request)) {
      Stream more = attach(transfer.response, *response);
      EXPECT_TRUE(server.send(std::move(*response), {}, std::move(more)));
    }
  }

  Random random_;
  sim::VirtualScheduler clock_;
  test::Loopback loopback_;
  std::vector<Transfer> transfers_;
  std::array<std::unique_ptr<Client>, 2> ends_;
};

/// WEFT_TRANSFERS sets how many.
TEST(RmppProperty, EveryTransferEndsInTheExactBytesOrOneError) {
  const char* setting = std::getenv("WEFT_TRANSFERS");
  const std::size_t wanted = setting != nullptr ? parse_number(setting).value() : 2000;
  Tally tally;
  for (std::uint64_t seed = 1; tally.exact + tally.failed < wanted; ++seed) {
    Exchange(seed).run(tally);
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  fmt::print("{} transfers exact, {} reported as failed\n", tally.exact, tally.failed);
  EXPECT_GT(tally.exact, wanted * 3 / 4);
  EXPECT_GT(tally.failed, 0U);
}

}  // namespace
}  // namespace weft::mad
