#include "weft/fabric/port_list_format.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "weft/base/scanner.hpp"

namespace weft::fabric {
namespace {

std::optional<wire::NodeType> take_type_code(Scanner& line) {
  if (line.take("SW")) return wire::NodeType::switch_node;
  if (line.take("CA")) return wire::NodeType::adapter;
  if (line.take("RT")) return wire::NodeType::router;
  return std::nullopt;
}

}  // namespace

/// `SW 11 8 0x00066a00ec002ddb`: type, LID, port number, port GUID.
struct PortListFormat::ListedPort {
  wire::NodeType type;
  Lid lid;
  PortNumber number;
  Guid guid;

  static std::optional<ListedPort> take(Scanner& line) {
    const auto type = take_type_code(line);
    const auto lid = line.decimal();
    const auto number = line.decimal();
    const auto guid = line.sees("0x") ? line.hexadecimal().value_or(0) : 0;
    if (!type || !lid || !number || guid == 0) return std::nullopt;
    if (*lid > 0xFFFF || *number < 1 || *number > wire::kMaxPorts) return std::nullopt;
    return ListedPort{*type, unicast_or_none(*lid), static_cast<PortNumber>(*number), Guid(guid)};
  }
};

bool PortListFormat::recognises(std::string_view text) const {
  Scanner line(text);
  return take_type_code(line) && line.decimal() && line.decimal();
}

Result<void> PortListFormat::read(std::string_view text) {
  Scanner line(text);
  const auto near = ListedPort::take(line);
  if (!near) return file_.fail("expected a type, a LID, a port from 1 to 254 and a port GUID");
  std::string rate(line.word());
  rate += line.word();

  const bool is_cabled = line.take("-");
  const auto far = ListedPort::take(line);
  if (is_cabled && !far) {
    return file_.fail("expected the far end's type, LID, port and port GUID after '-'");
  }
  line.take("(");
  const auto description = line.take("'") ? line.until(is_cabled ? "' - '" : "'") : std::nullopt;
  if (!description) {
    return file_.fail("expected the line to end with descriptions in quotes. Is it cut short?");
  }
  const Result<NodeIndex> node = node_of(*near, *description);
  if (!node) return fail(node);
  if (!is_cabled) return {};

  records_.cable_ends.push_back(
      {.line = file_.line_number(),
       .near = {*node, near->number},
       .port = {.guid = near->guid,
                .lid = near->lid,
                .rate = wire::parse_link_rate(rate).value_or(wire::LinkRate())},
       .far_name = standard_name(far->type, far->guid),
       .far_number = far->number,
       .far_guid = far->guid,
       .far_lid = far->lid});
  return {};
}

Result<NodeIndex> PortListFormat::node_of(const ListedPort& port, std::string_view description) {
  if (const auto known = by_port_guid_.find(port.guid); known != by_port_guid_.end()) {
    Records::NodeRecord& record = records_.nodes[known->second];
    if (record.node.type != port.type ||
        (record.node.is_switch() && record.port0.lid != port.lid)) {
      return file_.fail("{} has another type or LID on line {}", port.guid, record.line);
    }
    record.node.port_count = std::max(record.node.port_count, port.number);
    return known->second;
  }
  // The ports of one adapter are listed together, highest first, and their GUIDs run in step.
  const Node* last = records_.nodes.empty() ? nullptr : &records_.nodes.back().node;
  const bool is_same_adapter = last != nullptr && !last->is_switch() && last->type == port.type &&
                               last->description == description && port.number < last->port_count &&
                               last->guid.value - last->port_count == port.guid.value - port.number;
  if (!is_same_adapter) {
    if (records_.nodes.size() == kMaxNodesInFile) {
      return file_.fail("the file holds more than the limit of {}",
                        count_of(kMaxNodesInFile, "node"));
    }
    records_.nodes.push_back({.line = file_.line_number(),
                              .name = standard_name(port.type, port.guid),
                              .node = {.type = port.type,
                                       .port_count = port.number,
                                       .guid = port.guid,
                                       .system_guid = port.guid,
                                       .description = std::string(description)},
                              .port0 = {.guid = port.guid, .lid = port.lid}});
  }
  return by_port_guid_[port.guid] = static_cast<NodeIndex>(records_.nodes.size() - 1);
}

Result<const Records*> PortListFormat::finish() {
  for (Records::CableEnd& end : records_.cable_ends) {
    const auto far = by_port_guid_.find(end.far_guid);
    if (far != by_port_guid_.end()) end.far_name = records_.nodes[far->second].name;
  }
  return &records_;
}

}  // namespace weft::fabric
