#include "weft/fabric/inventory.hpp"

#include <algorithm>

namespace weft::fabric {

std::optional<wire::DirectedPath> Inventory::path_to(PortRef ref) const {
  if (nodes[ref.node].is_switch()) return nodes[ref.node].path;
  if (ref == local) return wire::DirectedPath();
  const PortRef hop = peer(ref);
  if (!hop || !leads_out(hop) || port(hop).link_trouble != Trouble::none) return std::nullopt;
  if (!answers(hop)) return std::nullopt;
  const wire::DirectedPath path = *path_to(hop);
  if (path.hops() == wire::DirectedPath::kMaxHops) return std::nullopt;
  return path.then(hop.number);
}

bool Inventory::answers(PortRef ref) const {
  return port(endport_of(ref)).own_trouble == Trouble::none && path_to(ref);
}

bool Inventory::is_idle(NodeIndex node) const {
  const auto cabled = std::span(nodes[node].ports).subspan(1);
  return std::ranges::any_of(cabled, &PortRecord::is_up) &&
         std::ranges::none_of(cabled, &PortRecord::is_active);
}

}  // namespace weft::fabric
