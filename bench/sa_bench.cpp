// sa_bench [FABRIC]: how many of IPoIB's path queries one core answers, from the bytes of the
// request to the bytes of the response, between random hosts. Every answer is checked.

#include <chrono>
#include <cstdio>

#include "weft/base/random.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/router.hpp"
#include "weft/sa/administrator.hpp"
#include "weft/sim/virtual_scheduler.hpp"

namespace weft {
namespace {

using wire::PathRecord;
using Clock = std::chrono::steady_clock;
using Packet = std::array<std::uint8_t, wire::kMadSize>;

constexpr std::size_t kDataOffset = wire::layout_of(wire::MgmtClass::sa).data_offset;
constexpr std::size_t kQueries = 1'000'000;
constexpr std::size_t kInFlight = 16;
constexpr int kRounds = 3;

struct Host {
  Guid guid;
  Lid lid;
};

struct Question {
  Host from;
  Host to;
};

/// Stands for all that is around the administrator.
class Harness final : public mad::Port, public sa::Devices, public Log {
 public:
  void ask(std::size_t index) {
    const Question& question = questions[index];
    wire::write_field<Guid>(&request[kDataOffset], PathRecord::Fields::sgid.offset + 64, 64,
                            question.from.guid);
    wire::write_field<Guid>(&request[kDataOffset], PathRecord::Fields::dgid.offset + 64, 64,
                            question.to.guid);
    wire::write_bits(request.data(), wire::MadHeader::Fields::transaction_id.offset, 64, index);
    receiver_->on_packet({.remote_lid = question.from.lid}, request);
  }

  Result<void> send(mad::AgentId, const mad::Address& to, wire::ByteSpan packet,
                    Duration) override {
    const auto header = wire::decode<wire::MadHeader>(packet);
    const auto path = wire::decode<PathRecord>(packet.subspan(kDataOffset));
    const Question& question = questions[header.transaction_id()];
    if (header.status() == wire::Status::ok && to.remote_lid == question.from.lid &&
        path.slid() == question.from.lid && path.dlid() == question.to.lid) {
      ++right;
    }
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
  void send(const wire::DirectedPath&, wire::Method, wire::AttributeId, std::uint32_t,
            wire::ByteSpan, OnReply) override {}
  wire::SmInfo own_sm_info() const override { return {}; }
  void write(Severity, std::string_view line) override { fmt::print(stderr, "{}\n", line); }

  std::vector<Question> questions;
  Packet request{};
  std::size_t right = 0;

 private:
  Receiver* receiver_ = nullptr;
};

Packet ipoib_query() {
  using Fields = PathRecord::Fields;
  const auto query = wire::Query<PathRecord>()
                         .with(Fields::sgid, {kDefaultSubnetPrefix})
                         .with(Fields::dgid, {kDefaultSubnetPrefix})
                         .with(Fields::traffic_class, 0)
                         .with(Fields::path_count, 1)
                         .with(Fields::p_key, PKey(0xFFFF));
  mad::Message message = mad::make_request({}, wire::Method::get, PathRecord::kId);
  message.header.set_base_version(wire::kBaseVersion);
  message.header.set_mgmt_class(wire::MgmtClass::sa);
  message.header.set_class_version(wire::kSaClassVersion);
  wire::SaHeader header;
  header.set_component_mask(query.mask);
  message.set_class_header(header);
  Packet packet{};
  mad::encode_headers(message, packet);
  std::ranges::copy(query.record.bytes, &packet[kDataOffset]);
  return packet;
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

std::vector<Question> random_questions(const fabric::Topology& topology) {
  std::vector<Host> hosts;
  for (const fabric::PortRef port : topology.endports()) {
    if (port.number != 0) hosts.push_back({topology.port(port).guid, topology.port(port).lid});
  }
  Random random(1);
  std::vector<Question> questions(kQueries);
  for (Question& question : questions) {
    question = {hosts[random.below(hosts.size())], hosts[random.below(hosts.size())]};
  }
  fmt::print("{}\n", count_of(hosts.size(), "host"));
  return questions;
}

template <class Work>
double seconds_for(Work work) {
  const auto start = Clock::now();
  work();
  return seconds(Clock::now() - start);
}

int run(const fabric::Topology& cabling) {
  const auto subnet = subnet_of(cabling);
  const auto policy = std::make_shared<const policy::PortPolicy>(
      std::make_shared<const policy::Policy>(), *subnet->topology, subnet->inventory.local);
  sim::VirtualScheduler scheduler;
  Harness harness;
  harness.request = ipoib_query();
  harness.questions = random_questions(*subnet->topology);
  const sa::Archive archive{.load = [] { return std::optional<std::string>(); }};
  const auto administrator =
      sa::Administrator::open({harness, scheduler, harness, archive, harness}).value();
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
    fmt::print("publish {:.2f} ms, first path {:.2f} ms, {:.0f} paths/s, {} wrong\n",
               publish * 1000, first * 1000, kQueries / all, kQueries - harness.right);
    if (harness.right != kQueries) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  const auto cabling = weft::fabric::load_fabric(argc > 1 ? argv[1] : "fat-tree:radix=64,pods=44");
  if (cabling) return weft::run(*cabling);
  fmt::print(stderr, "{}\n", cabling.error().message);
  return 2;
}
