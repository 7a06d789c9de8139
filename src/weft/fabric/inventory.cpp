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
  // The first packet from an Active neighbour activates an Armed port.
  const auto takes_packets = [this](PortRef end) {
    return port(end).is_active() || (port(end).info.state() == wire::PortState::armed &&
                                     peer(end) && port(peer(end)).is_active());
  };
  return std::ranges::any_of(std::span(nodes[node].ports).subspan(1), &PortRecord::is_up) &&
         std::ranges::none_of(sockets(node), takes_packets);
}

}  // namespace weft::fabric
