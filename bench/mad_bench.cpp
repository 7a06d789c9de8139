// The library alone, on one core: both ends run in this process, joined by a queue.

#include <benchmark/benchmark.h>

#include "../tests/support/loopback.hpp"
#include "weft/mad/client.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"

namespace {

using namespace weft;

struct Pair {
  explicit Pair(wire::MgmtClass mgmt_class, const mad::Client::Handler& serve) {
    const mad::ClientOptions options{.mgmt_class = mgmt_class, .oui = 0x00'1405};
    server = mad::Client::open(loopback.port(1), scheduler, options, serve).value();
    client = mad::Client::open(loopback.port(2), scheduler, options).value();
  }

  sim::VirtualScheduler scheduler;
  test::Loopback loopback{scheduler, 2};
  std::unique_ptr<mad::Client> server;
  std::unique_ptr<mad::Client> client;
};

/// A transaction is a request, its serving, and the matching of the response.
void transactions(benchmark::State& state) {
  constexpr std::int64_t kBatch = 500'000;
  const std::array<std::uint8_t, 64> attribute{};
  Pair pair(wire::MgmtClass::performance, [&](mad::Message&& request) {
    benchmark::DoNotOptimize(pair.server->respond(request, wire::Status::ok, attribute));
  });
  std::int64_t answered = 0;
  std::function<void()> ask = [&] {
    const auto on_response = [&](mad::Reply<mad::Message>&& response) {
      if (!response) return;
      if (++answered % kBatch == 0) pair.scheduler.stop();
      ask();
    };
    benchmark::DoNotOptimize(pair.client->request(
        mad::make_request({.remote_lid = Lid(1)}, wire::Method::get, 0x12), on_response));
  };
  for (std::int64_t i = 0; i < state.range(0); ++i) ask();
  pair.scheduler.run();

  const std::int64_t before = answered;
  while (state.KeepRunning()) pair.scheduler.run();
  state.SetItemsProcessed(answered - before);
  pair.client.reset();
}

void rmpp(benchmark::State& state) {
  const std::vector<std::uint8_t> data = test::seeded_bytes(state.range(0));
  std::int64_t received = 0;
  Pair pair(wire::MgmtClass{0x30}, [&](mad::Message&& message) {
    if (message.data == data) received += static_cast<std::int64_t>(data.size());
  });
  while (state.KeepRunning()) {
    mad::Message message = mad::make_request({.remote_lid = Lid(1)}, wire::Method::send, 1);
    message.data = data;
    benchmark::DoNotOptimize(pair.client->send(std::move(message)));
    pair.scheduler.run();
  }
  state.SetBytesProcessed(received);
}

BENCHMARK(transactions)->ArgName("outstanding")->Arg(100)->Arg(100'000);
BENCHMARK(rmpp)->ArgName("bytes")->Arg(1'000'000);

}  // namespace

BENCHMARK_MAIN();
