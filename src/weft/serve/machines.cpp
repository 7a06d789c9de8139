#include "weft/serve/machines.hpp"

#include "weft/base/text.hpp"

namespace weft::serve {
namespace {

constexpr NodeIndex kEthernetCard = 0;
constexpr NodeIndex kUnmanagedCard = 1;
constexpr NodeIndex kPeerOfUnmanagedCard = 2;
constexpr QueuePairs kNoSmps{.for_smps = false};

Topology other_cards_beside(NodeIndex node) {
  constexpr std::uint64_t kFirstGuid = 0x02EE'0000'0000'0000;
  fabric::TopologyBuilder builder;
  std::uint64_t guid = kFirstGuid + (std::uint64_t{node} << 8U);
  for (const char* description : {"Ethernet card", "spare adapter", "peer of the spare adapter"}) {
    guid += 0x10;
    builder.add_node({.port_count = 1, .guid = Guid(guid), .description = description});
  }
  builder.connect({kUnmanagedCard, 1}, {kPeerOfUnmanagedCard, 1});
  return std::move(builder).build();
}

}  // namespace

Machine Machines::with(Guid guid) {
  if (const auto node = network_.initial_topology().find(guid)) return around(*node);
  const sim::Function* function = network_.function_with(guid);
  if (function == nullptr) return {};
  const PortRef host = function->host->ref();
  return {{{.name = "weftsim0",
            .network = &network_,
            .node = host.node,
            .queue_pairs = kNoSmps,
            .vport = function->index,
            .host_port = host.number}}};
}

Machine Machines::around(NodeIndex node) {
  const sim::Driver driver = network_.driver(node);
  const sim::HostDevices& wanted = driver.devices;
  // Linux gives out the lowest free number, which after a reload need not be the old one.
  Machine machine{.first_umad = driver.reloads % 2};
  std::vector<ShownDevice>& devices = machine.devices;
  if (driver.is_loaded) {
    devices.push_back({"weftsim0", &network_, node, wanted.is_split ? kNoSmps : QueuePairs{}});
    if (wanted.is_split)
      devices.push_back({"weftsmi0", &network_, node, {.for_other_mads = false}});
  }
  if (wanted.ethernet) {
    devices.push_back({"roce0", &other_cards_of(node), kEthernetCard, kNoSmps, true});
  }
  if (wanted.unmanaged_port) devices.push_back({"spare0", &other_cards_of(node), kUnmanagedCard});
  for (unsigned function = 1; driver.is_loaded && function <= wanted.functions; ++function) {
    devices.push_back(
        {fmt::format("vf{}", function - 1), &network_, node, kNoSmps, false, function});
  }
  return machine;
}

sim::Network& Machines::other_cards_of(NodeIndex node) {
  if (const auto found = other_cards_.find(node); found != other_cards_.end()) return found->second;
  const sim::NetworkOptions options{.real_time = network_.options().real_time};
  return other_cards_
      .try_emplace(node, other_cards_beside(node), network_.host_scheduler(), options)
      .first->second;
}

}  // namespace weft::serve
