#include "weft/fabric/load.hpp"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "weft/base/scanner.hpp"
#include "weft/base/suggestion.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/db_csv_format.hpp"
#include "weft/fabric/ibdm_format.hpp"
#include "weft/fabric/link_info_format.hpp"
#include "weft/fabric/net_format.hpp"
#include "weft/fabric/port_list_format.hpp"
#include "weft/fabric/shapes.hpp"

namespace weft::fabric {
namespace {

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

bool is_shape(const std::string& file_or_shape) {
  return looks_like_shape(file_or_shape) && access(file_or_shape.c_str(), F_OK) != 0;
}

Result<Topology> load_fabric(const std::string& file_or_shape) {
  if (is_shape(file_or_shape)) return generate_fabric(file_or_shape);
  return LineReader::open(file_or_shape, kMaxFabricFileBytes).and_then(read_topology);
}

// The first that recognises a line gets it.
TopologyReader::TopologyReader(const LineReader& file)
    : file_(file),
      formats_{std::make_unique<DbCsvFormat>(file), std::make_unique<PortListFormat>(file),
               std::make_unique<SubnetListFormat>(file), std::make_unique<LinkInfoFormat>(file),
               std::make_unique<NetFormat>(file)} {}

Result<void> TopologyReader::read(std::string_view line) {
  const auto recognises = [&](const auto& format) { return format->recognises(line); };
  return (*std::ranges::find_if(formats_, recognises))->read(line);
}

Result<std::optional<Topology>> TopologyReader::finish() {
  if (const auto whole = file_.status(); !whole) return fail(whole);
  const Records* found = nullptr;
  std::string_view found_name;
  for (const auto& format : formats_) {
    const Result<const Records*> records = format->finish();
    if (!records) return fail(records);
    if ((*records)->nodes.empty()) continue;
    if (found != nullptr) {
      return file_.fail_at(std::max(found->nodes.front().line, (*records)->nodes.front().line),
                           "the file mixes {} with {}. Keep one.", found_name, format->name());
    }
    found = *records;
    found_name = format->name();
  }
  if (found == nullptr) return std::nullopt;
  return assemble(*found, file_);
}

Result<Topology> read_topology(LineReader file) {
  TopologyReader reader(file);
  while (const auto line = file.next()) {
    if (const auto read = reader.read(*line); !read) return fail(read);
  }
  Result<std::optional<Topology>> topology = reader.finish();
  if (!topology) return fail(topology);
  if (*topology) return std::move(**topology);
  return file.fail_at(std::max<std::size_t>(file.line_number(), 1),
                      "the file ends without describing a switch or an adapter. Expected the "
                      "output of ibnetdiscover or iblinkinfo, an ibsim net file, a .lst or a "
                      ".db_csv.");
}

Result<NodeIndex> find_node(const Topology& topology, std::string_view name) {
  name = trimmed(name);
  std::vector<NodeIndex> described;
  std::vector<std::string_view> names;
  for (NodeIndex index = 0; !name.empty() && index < topology.nodes().size(); ++index) {
    const Node& node = topology.node(index);
    if (node.file_name == name) return index;
    if (node.description == name || topology.label(index) == name) described.push_back(index);
    names.push_back(topology.label(index));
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
