#include "weft/fabric/load.hpp"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "weft/base/scanner.hpp"
#include "weft/base/suggestion.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/net_format.hpp"
#include "weft/fabric/port_list_format.hpp"
#include "weft/fabric/shapes.hpp"

namespace weft::fabric {
namespace {

constexpr std::uint64_t kMaxFabricFileBytes = std::uint64_t{256} << 20U;

std::optional<NodeIndex> find_by_guid(const Topology& topology, std::string_view name) {
  Scanner text(name);
  const bool is_marked = text.take("S-") || text.take("H-") || text.take("R-") || text.sees("0x");
  constexpr std::size_t kFewestDigits = 12;  // "cafe" is a description
  if (!is_marked && name.size() < kFewestDigits) return std::nullopt;
  const Guid guid(text.hexadecimal().value_or(0));
  if (!guid || !text.at_end()) return std::nullopt;
  if (const auto node = topology.find(guid)) return node;
  for (const PortRef endport : topology.endports()) {
    if (topology.port(endport).guid == guid) return endport.node;
  }
  return std::nullopt;
}

}  // namespace

Result<Topology> load_fabric(const std::string& file_or_shape) {
  if (looks_like_shape(file_or_shape) && access(file_or_shape.c_str(), F_OK) != 0) {
    return generate_fabric(file_or_shape);
  }
  Result<LineReader> file = LineReader::open(file_or_shape, kMaxFabricFileBytes);
  if (!file) return fail(file);
  return read_topology(std::move(*file));
}

Result<Topology> read_topology(LineReader file) {
  NetFormat net(file);
  PortListFormat port_list(file);
  while (const auto line = file.next()) {
    const auto read = PortListFormat::recognises(*line) ? port_list.read(*line) : net.read(*line);
    if (!read) return fail(read);
  }
  if (const auto whole = file.status(); !whole) return fail(whole);

  const Records& nodes = net.records();
  const Records& ports = port_list.finish();
  if (!nodes.nodes.empty() && !ports.nodes.empty()) {
    return file.fail_at(
        std::max(nodes.nodes.front().line, ports.nodes.front().line),
        "the file mixes the outputs of ibnetdiscover with and without -p. Keep one.");
  }
  if (nodes.nodes.empty() && ports.nodes.empty()) {
    return file.fail_at(std::max<std::size_t>(file.line_number(), 1),
                        "the file ends without describing a switch or an adapter. Expected the "
                        "output of ibnetdiscover, or an ibsim net file.");
  }
  return assemble(ports.nodes.empty() ? nodes : ports, file);
}

Result<NodeIndex> find_node(const Topology& topology, std::string_view name) {
  name = trimmed(name);
  std::vector<NodeIndex> described;
  std::vector<std::string_view> names;
  for (NodeIndex index = 0; !name.empty() && index < topology.nodes().size(); ++index) {
    const Node& node = topology.node(index);
    if (node.file_name == name) return index;
    if (node.description == name) described.push_back(index);
    names.push_back(node.description);
    if (!node.file_name.empty()) names.push_back(node.file_name);
  }
  if (const auto node = find_by_guid(topology, name)) return *node;
  if (described.size() == 1) return described.front();
  if (described.empty()) {
    // As Topology::name() writes it.
    if (const std::size_t open = name.rfind(" (0x");
        open != std::string_view::npos && name.ends_with(')')) {
      const std::string_view guid = name.substr(open + 2, name.size() - open - 3);
      if (const auto node = find_by_guid(topology, guid)) return *node;
    }
    return fail("no node is called \"{}\".{}", printable(name), did_you_mean(name, names));
  }
  return fail("{} are called \"{}\". Name one by its GUID, such as {} or {}.",
              count_of(described.size(), "node"), printable(name), topology.node(described[0]).guid,
              topology.node(described[1]).guid);
}

PortRef first_host_port(const Topology& topology) {
  for (const PortRef endport : topology.endports()) {
    const Node& node = topology.node(endport.node);
    if (node.is_host() && node.type == wire::NodeType::adapter) return endport;
  }
  if (!topology.switches().empty()) return {topology.switches().front(), 0};
  return topology.endports().empty() ? PortRef{} : topology.endports().front();
}

}  // namespace weft::fabric
