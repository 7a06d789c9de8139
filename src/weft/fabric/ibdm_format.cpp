#include "weft/fabric/ibdm_format.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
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

/// By LinkSpeed.
constexpr std::array<std::string_view, 10> kLaneGbps{"??", "2.5", "5",  "10",  "FDR10",
                                                     "14", "25",  "50", "100", "200"};

std::string_view ibdm_speed(wire::LinkSpeed speed) {
  return kLaneGbps.at(static_cast<std::size_t>(speed));
}

/// `{leaf3}`, in which there may be braces too.
std::optional<std::string_view> take_braced_description(Scanner& line) {
  if (!line.take("{")) return std::nullopt;
  const char* start = line.rest().data();
  while (const auto part = line.until("}")) {
    if (line.sees("LID:")) return std::string_view(start, part->data() + part->size());
  }
  return std::nullopt;
}

}  // namespace

bool SubnetListFormat::recognises(std::string_view text) const {
  Scanner line(text);
  return line.take("{") && !line.word().empty() && line.sees("Ports:");
}

Result<LinkList::End> SubnetListFormat::read_end(Scanner& line) {
  bool is_whole = line.take("{");
  const auto field = [&](std::string_view label, std::uint64_t least, std::uint64_t most) {
    const auto value = line.take(label) ? line.hexadecimal() : std::nullopt;
    is_whole = is_whole && value && *value >= least && *value <= most;
    return value.value_or(0);
  };
  Node node{.type = line.sees("SW")   ? wire::NodeType::switch_node
                    : line.sees("RT") ? wire::NodeType::router
                                      : wire::NodeType::adapter};
  line.word();
  node.port_count = static_cast<PortNumber>(field("Ports:", 1, wire::kMaxPorts));
  node.system_guid = Guid(field("SystemGUID:", 0, UINT64_MAX));
  node.guid = Guid(field("NodeGUID:", 1, UINT64_MAX));
  LinkList::End end{.port = {.guid = Guid(field("PortGUID:", 0, UINT64_MAX))}};
  node.vendor_id = static_cast<std::uint32_t>(field("VenID:", 0, 0xFF'FFFF));
  // For the second end OpenSM writes the device's ID with four zeros after it.
  const std::uint64_t device = field("DevID:", 0, UINT32_MAX);
  node.device_id = static_cast<std::uint16_t>(device > UINT16_MAX ? device >> 16U : device);
  field("Rev:", 0, UINT32_MAX);
  node.description = take_braced_description(line).value_or("");
  end.port.lid = unicast_or_none(field("LID:", 0, UINT16_MAX));
  end.number = static_cast<PortNumber>(field("PN:", 1, wire::kMaxPorts));
  if (!is_whole || !line.take("}"))
    return file_.fail("expected two ports in braces, each from Ports: to PN:. Is the line cut?");
  return links_.add_node(std::move(node), file_.line_number()).map([&](NodeIndex index) {
    end.node = index;
    return end;
  });
}

Result<void> SubnetListFormat::read(std::string_view text) {
  Scanner line(text);
  const Result<LinkList::End> near = read_end(line);
  const Result<LinkList::End> far = near ? read_end(line) : near;
  if (!far) return fail(far);
  const std::string_view width = line.take("PHY=") ? line.word() : "";
  if (line.take("LOG=")) line.word();
  const std::string_view lane = line.take("SPD=") ? line.word() : "";
  if (lane.empty()) return file_.fail("expected PHY=, LOG= and SPD= after the two ports");
  const auto speed = static_cast<std::size_t>(
      std::ranges::find_if(kLaneGbps, std::bind_front(equal_ignoring_case, lane)) -
      kLaneGbps.begin());
  const auto rate = wire::parse_link_rate(
      fmt::format("{}{}", width, name_of(static_cast<wire::LinkSpeed>(speed % kLaneGbps.size()))));
  links_.add_cable(*near, *far, rate.value_or(wire::LinkRate()), file_.line_number());
  return {};
}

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
