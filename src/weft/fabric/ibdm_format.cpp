#include "weft/fabric/ibdm_format.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <vector>

#include "weft/base/text.hpp"

namespace weft::fabric {
namespace {

/// ibdmchk takes adapters whose descriptions begin with the same word for one node, and splits
/// its lines at blanks and braces.
std::string ibdm_name(const Node& node) {
  std::string name = node.description;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("{}-{:x}", name, node.guid.value);
}

/// Each node is a system of its own, since ibdmchk confuses the ports of nodes that share one.
std::string ibdm_cable_end(const Topology& topology, PortRef end) {
  const Node& node = topology.node(end.node);
  const Port& endport = topology.port(node.is_switch() ? PortRef{end.node, 0} : end);
  return fmt::format(
      "{{ {} Ports:{:02X} SystemGUID:{:016x} NodeGUID:{:016x} PortGUID:{:016x} VenID:{:06X} "
      "DevID:{:04X} Rev:00000000 {{{}}} LID:{:04X} PN:{:02X} }}",
      node.is_switch() ? "SW" : "CA", node.port_count, node.guid.value, node.guid.value,
      endport.guid.value, node.vendor_id, node.device_id, ibdm_name(node), endport.lid.value,
      end.number);
}

std::string_view ibdm_speed(wire::LinkSpeed speed) {
  constexpr std::array<std::string_view, 10> kLaneGbps{"??", "2.5", "5",  "10",  "FDR10",
                                                       "14", "25",  "50", "100", "200"};
  return kLaneGbps.at(static_cast<std::size_t>(speed));
}

}  // namespace

void write_ibdm_links(const Topology& topology, const TextSink& sink) {
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (const PortRef end : topology.sockets(node)) {
      const Port& port = topology.port(end);
      if (!port.peer) continue;
      sink(fmt::format("{} {} PHY={}x LOG=ACT SPD={}\n", ibdm_cable_end(topology, end),
                       ibdm_cable_end(topology, port.peer), lanes_in(port.rate.width),
                       ibdm_speed(port.rate.speed)));
    }
  }
}

void write_ibdm_tables(const Topology& topology, const ForwardingTables& tables,
                       const TextSink& sink) {
  std::vector<std::string> lids;
  std::vector<std::string> ports;
  for (std::size_t lid = 0; lid <= tables.top_lid().value; ++lid) {
    lids.push_back(fmt::format("0x{:04X} : ", lid));
  }
  ports.reserve(kNoRoute);
  for (unsigned port = 0; port < kNoRoute; ++port) ports.push_back(fmt::format("{:03}\n", port));

  for (SwitchIndex index = 0; index < tables.switch_count(); ++index) {
    std::string text = fmt::format("dump_ucast_routes: Switch {}\nLID    : Port\n",
                                   topology.node(topology.switches()[index]).guid);
    const fabric::TableRow& row = tables.row(index);
    for (std::size_t lid = 1; lid < lids.size(); ++lid) {
      if (row[lid] != kNoRoute) text.append(lids[lid]).append(ports[row[lid]]);
    }
    sink(text);
  }
}

void write_ibdm_path_levels(const Topology& topology, const TextSink& sink) {
  std::vector<std::string> line_ends;
  for (const PortRef endport : topology.endports()) {
    const Port& port = topology.port(endport);
    for (unsigned offset = 0; offset < 1U << port.lmc; ++offset) {
      line_ends.push_back(fmt::format(" {} 0\n", port.lid.value + offset));
    }
  }
  for (const Node& source : topology.nodes()) {
    const std::string guid = fmt::format("{}", source.guid);
    std::string text;
    for (const std::string& end : line_ends) text.append(guid).append(end);
    sink(text);
  }
}

}  // namespace weft::fabric
