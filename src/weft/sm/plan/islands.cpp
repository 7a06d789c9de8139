#include "weft/sm/plan/islands.hpp"

#include <numeric>

namespace weft::sm {

Islands::Islands(const Topology& topology, const std::set<NodeIndex>& apart)
    : topology_(topology), parent_(topology.port_count()) {
  std::iota(parent_.begin(), parent_.end(), 0);
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (const PortRef near : topology.sockets(node)) {
      const PortRef far = topology.port(near).peer;
      if (far && !apart.contains(node) && !apart.contains(far.node)) join(near, far);
    }
  }
}

fabric::PortIndex Islands::island_of(PortRef ref) {
  if (topology_.node(ref.node).is_switch()) ref.number = 0;
  fabric::PortIndex at = topology_.index_of(ref);
  while (parent_[at] != at) at = parent_[at] = parent_[parent_[at]];
  return at;
}

bool Islands::join(PortRef a, PortRef b) {
  const fabric::PortIndex first = island_of(a);
  const fabric::PortIndex second = island_of(b);
  parent_[first] = second;
  return first != second;
}

std::vector<bool> nodes_joined_to(const Topology& topology, PortRef start) {
  Islands islands(topology);
  const fabric::PortIndex home = islands.island_of(start);
  std::vector<bool> joined(topology.nodes().size());
  for (const PortRef endport : topology.endports()) {
    if (islands.island_of(endport) == home) joined[endport.node] = true;
  }
  return joined;
}

Topology running_links(const Topology& topology, const Inventory& inventory) {
  fabric::TopologyBuilder builder(topology);
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (const PortRef end : topology.sockets(node)) {
      if (!inventory.port(end).is_active()) builder.disconnect(end);
    }
  }
  return std::move(builder).build();
}

}  // namespace weft::sm
