#include "weft/fabric/link_list.hpp"

namespace weft::fabric {

Result<NodeIndex> LinkList::add_node(Node node, std::size_t line) {
  if (const auto known = find(node.guid)) return *known;
  if (records_.nodes.size() == kMaxNodesInFile) {
    return file_.fail_at(line, "the file holds more than the limit of {}",
                         count_of(kMaxNodesInFile, "node"));
  }
  if (!node.system_guid) node.system_guid = node.guid;
  const auto index = by_guid_[node.guid] = static_cast<NodeIndex>(records_.nodes.size());
  records_.nodes.push_back(
      {.line = line, .name = standard_name(node.type, node.guid), .node = std::move(node)});
  return index;
}

std::optional<NodeIndex> LinkList::find(Guid node) const {
  const auto found = by_guid_.find(node);
  return found != by_guid_.end() ? std::optional(found->second) : std::nullopt;
}

void LinkList::add_cable(const End& a, const End& b, wire::LinkRate rate, std::size_t line) {
  for (const auto& [near, far] : {std::tie(a, b), std::tie(b, a)}) {
    const PortRef from{near.node, near.number};
    const PortRef to{far.node, far.number};
    const auto [known, is_new] = far_ends_.try_emplace(from, to);
    if (!is_new && known->second == to) continue;
    Port port = near.port;
    port.rate = rate;
    if (node(near.node).node.is_switch()) node(near.node).port0 = near.port;
    records_.cable_ends.push_back({.line = line,
                                   .near = from,
                                   .port = port,
                                   .far_name = node(far.node).name,
                                   .far_number = far.number});
  }
}

}  // namespace weft::fabric
