// sa_bench [FABRIC [SLOW_TRUNKS]]: how many of IPoIB's path queries one core answers, from the
// bytes of the request to the bytes of the response, between random hosts. Every answer is checked.

#include <cstdio>
#include <ctime>

#include "path_query.hpp"
#include "weft/base/random.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/router.hpp"
#include "weft/sa/administrator.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"
#include "weft/store/sqlite_store.hpp"

namespace weft {
namespace {

constexpr std::size_t kQueries = 1'000'000;
constexpr std::size_t kInFlight = 16;
constexpr int kRounds = 3;

/// Stands for all that is around the administrator.
class Harness final : public mad::Port, public sa::Devices, public Log {
 public:
  explicit Harness(const fabric::Topology& topology) : queries_(topology, kQueries) {}

  void ask(std::size_t index) {
    receiver_->on_packet({.remote_lid = queries_[index].from.lid}, queries_.request(index));
  }

  Result<void> send(mad::AgentId, const mad::Address& to, wire::ByteSpan packet,
                    Duration) override {
    const auto* question = queries_.answered_by(packet);
    if (question != nullptr && question->from.lid == to.remote_lid) ++right;
    return {};
  }

  Result<mad::AgentId> register_agent(const mad::Registration&, Receiver& receiver) override {
    receiver_ = &receiver;
    return mad::AgentId(1);
  }
  void unregister_agent(mad::AgentId) override {}
  bool has_rmpp() const override { return false; }
  Result<void> set_is_sm(bool) override { return {}; }
  mad::PortStatus status() const override { return {}; }
  void read(const fabric::Inventory&, fabric::PortRef, wire::AttributeId, std::uint32_t,
            OnReply) override {}
  void want_guids(const fabric::Place&, std::uint8_t, const wire::GuidInfo&) override {}
  wire::SmInfo own_sm_info() const override { return {}; }
  bool is_trusted_manager(Guid) const override { return false; }
  void write(Severity, std::string_view line) override { fmt::print(stderr, "{}\n", line); }

  std::size_t right = 0;

 private:
  bench::PathQueries queries_;
  Receiver* receiver_ = nullptr;
};

/// Has some cables between switches run at a quarter of their width.
fabric::Topology with_slow_trunks(const fabric::Topology& cabling, std::uint64_t count) {
  std::vector<fabric::PortRef> trunks;
  for (const fabric::NodeIndex node : cabling.switches()) {
    for (const fabric::Port& port : cabling.ports(node)) {
      if (port.peer.node < node && cabling.node(port.peer.node).is_switch())
        trunks.push_back(port.peer);
    }
  }
  Random(1).shuffle(trunks);
  trunks.resize(std::min(trunks.size(), count));
  fabric::TopologyBuilder builder(cabling);
  for (const fabric::PortRef end : trunks) {
    builder.port(end).rate.width = wire::LinkWidth::x1;
    builder.port(cabling.port(end).peer).rate.width = wire::LinkWidth::x1;
  }
  return std::move(builder).build();
}

/// Routed by weft's router, with every port Active.
std::shared_ptr<const fabric::Subnet> subnet_of(const fabric::Topology& cabling) {
  const auto topology = std::make_shared<const fabric::Topology>(
      cabling.with_lids(fabric::assign_lids(cabling).value()));
  fabric::PortRecord port{.read = true};
  port.info.set_state(wire::PortState::active);
  port.info.set_mtu_cap(wire::Mtu::bytes_4096);
  fabric::Inventory inventory{.local = fabric::first_host_port(*topology)};
  for (const fabric::Node& node : topology->nodes()) {
    inventory.nodes.push_back({.ports = std::vector(node.port_count + 1U, port)});
  }
  auto tables = std::make_shared<const fabric::ForwardingTables>(routing::route(*topology).tables);
  return std::make_shared<const fabric::Subnet>(
      fabric::Subnet{topology, std::move(tables), std::move(inventory)});
}

/// Of processor time, which other programs disturb least.
template <class Work>
double seconds_for(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

int run(const fabric::Topology& cabling) {
  const auto subnet = subnet_of(cabling);
  const auto policy = std::make_shared<const policy::PortPolicy>(
      std::make_shared<const policy::Policy>(), *subnet->topology, subnet->inventory.local);
  sim::VirtualScheduler scheduler;
  Harness harness(*subnet->topology);
  const auto store = store::open_memory_store().value();
  fabric::FaultLog faults(harness);
  state::WriteBehind storage(*store, scheduler, faults);
  const auto administrator =
      sa::Administrator::open({harness, scheduler, harness, storage, [] { return 0.0; }, harness})
          .value();
  const auto answer = [&](std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      harness.ask(i);
      if (i % kInFlight == kInFlight - 1 || i + 1 == count) scheduler.run();
    }
  };

  for (int round = 0; round < kRounds; ++round) {
    const double publish =
        seconds_for([&] { administrator->publish(subnet, policy, kDefaultSubnetPrefix); });
    const double first = seconds_for([&] { answer(1); });
    harness.right = 0;
    const double all = seconds_for([&] { answer(kQueries); });
    if (harness.right != kQueries) {
      fmt::print(stderr, "{} answers were wrong or missing.\n", kQueries - harness.right);
      return 1;
    }
    fmt::print(R"({{"publish_s": {}, "first_path_s": {}, "paths_per_s": {:.0f}}}{})", publish,
               first, kQueries / all, '\n');
  }
  return 0;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  const auto cabling = weft::fabric::load_fabric(argc > 1 ? argv[1] : "fat-tree:radix=64,pods=44");
  const auto slow = weft::parse_number(argc > 2 ? argv[2] : "0");
  if (cabling) return weft::run(weft::with_slow_trunks(*cabling, slow.value_or(0)));
  fmt::print(stderr, "{}\n", cabling.error().message);
  return 2;
}
