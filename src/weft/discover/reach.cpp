#include "weft/discover/reach.hpp"

#include <utility>

namespace weft::discover {
namespace {

using fabric::Inventory;
using fabric::NodeIndex;
using fabric::PortRef;

/// Breadth first. `cross(near, far)` says whether to go on from the node at the far end.
template <class Cross>
void walk(const Inventory& inventory, const Sightings& sightings, Cross cross) {
  std::vector<NodeIndex> queue{inventory.local.node};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeIndex node = queue[next];
    for (std::size_t number = 1; number < inventory.nodes[node].ports.size(); ++number) {
      const PortRef near{node, static_cast<PortNumber>(number)};
      const PortRef far = inventory.leads_out(near) ? sightings.peer(near) : PortRef{};
      if (far && cross(near, far)) queue.push_back(far.node);
    }
  }
}

}  // namespace

Sightings::Sightings(const Inventory& inventory) {
  std::size_t ports = 0;
  for (const fabric::NodeRecord& node : inventory.nodes) {
    first_.push_back(std::exchange(ports, ports + node.ports.size()));
    is_switch_.push_back(node.is_switch());
  }
  seen_.reserve(ports);
  for (const fabric::NodeRecord& node : inventory.nodes) {
    for (const fabric::PortRecord& port : node.ports) seen_.push_back(port.seen);
  }
}

std::vector<bool> find_joined(const Inventory& inventory, const Sightings& sightings) {
  std::vector<bool> joined(inventory.nodes.size());
  joined[inventory.local.node] = true;
  walk(inventory, sightings, [&](PortRef /*near*/, PortRef far) {
    if (joined[far.node]) return false;
    joined[far.node] = true;
    return sightings.is_switch(far.node);
  });
  return joined;
}

std::vector<PortRef> update_paths(Inventory& inventory, const Sightings& sightings) {
  for (fabric::NodeRecord& node : inventory.nodes) node.path.reset();
  inventory.nodes[inventory.local.node].path.emplace();

  std::vector<PortRef> last_hops(inventory.nodes.size());
  walk(inventory, sightings, [&](PortRef near, PortRef far) {
    if (!sightings.is_switch(far.node) || last_hops[far.node]) return false;
    fabric::NodeRecord& reached = inventory.nodes[far.node];
    const wire::DirectedPath& path = *inventory.nodes[near.node].path;
    if (reached.path || path.hops() == wire::DirectedPath::kMaxHops ||
        inventory.port(near).link_trouble != fabric::Trouble::none) {
      return false;
    }
    reached.path = path.then(near.number);
    last_hops[far.node] = near;
    return reached.ports[0].own_trouble == fabric::Trouble::none;
  });
  return last_hops;
}

}  // namespace weft::discover
