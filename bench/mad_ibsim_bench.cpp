// A batch of NodeInfo queries, by libibmad's blocking calls and by SmpClient. It runs on ibsim.

#include <infiniband/mad.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <set>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/host/umad_port.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/wire/node_info.hpp"

namespace {

using namespace weft;
using Paths = std::vector<wire::DirectedPath>;

constexpr std::size_t kQueries = 40'000;
constexpr std::size_t kNodes = 200;
constexpr int kRounds = 3;
/// Naming ibsim's device keeps this off real hardware.
constexpr const char* kDevice = "ibsim0";

template <class T>
T or_exit(Result<T> result) {
  if (result) return std::move(*result);
  fmt::print(stderr, "{}\nRun this under ibsim-run.\n", result.error().message);
  std::exit(2);
}

struct Session {
  void finish() {
    loop.run_until([this] { return smps->pending() == 0; });
  }

  host::EventLoop loop;
  std::unique_ptr<host::UmadPort> port = or_exit(host::UmadPort::open(loop, {.device = kDevice}));
  std::unique_ptr<mad::SmpClient> smps = or_exit(mad::SmpClient::open(*port, loop));
};

Paths nearest_nodes() {
  Session session;
  Paths paths;
  std::set<Guid> seen;
  std::function<void(const wire::DirectedPath&)> visit = [&](const wire::DirectedPath& path) {
    session.smps->get<wire::NodeInfo>(path, 0, [&, path](const mad::Reply<wire::NodeInfo>& node) {
      if (!node || paths.size() == kNodes || !seen.insert(node->node_guid()).second) return;
      paths.push_back(path);
      if (path.hops() > 0 && node->node_type() != wire::NodeType::switch_node) return;
      for (PortNumber port = 1; port <= node->port_count(); ++port) visit(path.then(port));
    });
  };
  visit({});
  session.finish();
  return paths;
}

/// `run` returns how many queries were answered.
template <class Run>
double per_second(Run run) {
  const auto start = std::chrono::steady_clock::now();
  const std::size_t answered = run();
  return static_cast<double>(answered) / seconds(std::chrono::steady_clock::now() - start);
}

double with_weft(const Paths& paths) {
  Session session;
  return per_second([&] {
    std::size_t answered = 0;
    for (std::size_t i = 0; i < kQueries; ++i) {
      session.smps->get<wire::NodeInfo>(paths[i % paths.size()], 0,
                                        [&](const auto& node) { answered += node ? 1 : 0; });
    }
    session.finish();
    return answered;
  });
}

double with_libibmad(const Paths& paths) {
  std::array classes{int{IB_SMI_CLASS}, int{IB_SMI_DIRECT_CLASS}};
  std::string device = kDevice;
  ibmad_port* port = mad_rpc_open_port(device.data(), 0, classes.data(), classes.size());
  if (port == nullptr) std::exit(2);
  const double rate = per_second([&] {
    std::size_t answered = 0;
    for (std::size_t i = 0; i < kQueries; ++i) {
      const wire::DirectedPath& path = paths[i % paths.size()];
      ib_portid_t target{.drpath = {.cnt = static_cast<int>(path.hops())}};
      std::ranges::copy(path.ports(), &target.drpath.p[1]);
      std::array<std::uint8_t, IB_SMP_DATA_SIZE> data{};
      if (smp_query_via(data.data(), &target, IB_ATTR_NODE_INFO, 0, 0, port) != nullptr) ++answered;
    }
    return answered;
  });
  mad_rpc_close_port(port);
  return rate;
}

}  // namespace

int main() try {
  const Paths paths = nearest_nodes();
  for (int round = 0; round < kRounds; ++round) {
    const double theirs = with_libibmad(paths);
    const double ours = with_weft(paths);
    fmt::print(R"({{"libibmad_per_s": {:.0f}, "weft_per_s": {:.0f}}}{})", theirs, ours, '\n');
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
