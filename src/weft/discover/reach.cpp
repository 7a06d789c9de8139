#include "weft/discover/reach.hpp"

namespace weft::discover {
namespace {

using fabric::Inventory;
using fabric::NodeIndex;
using fabric::PortRef;

/// Breadth first. `cross(near, far)` says whether to go on from the node at the far end.
template <class Cross>
void walk(const Inventory& inventory, Cross cross) {
  std::vector<NodeIndex> queue{inventory.local.node};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeIndex node = queue[next];
    for (std::size_t number = 1; number < inventory.nodes[node].ports.size(); ++number) {
      const PortRef near{node, static_cast<PortNumber>(number)};
      const PortRef far = inventory.leads_out(near) ? inventory.peer(near) : PortRef{};
      if (far && cross(near, far)) queue.push_back(far.node);
    }
  }
}

}  // namespace

std::vector<bool> find_joined(const Inventory& inventory) {
  std::vector<bool> joined(inventory.nodes.size());
  joined[inventory.local.node] = true;
  walk(inventory, [&](PortRef /*near*/, PortRef far) {
    if (joined[far.node]) return false;
    joined[far.node] = true;
    return inventory.nodes[far.node].is_switch();
  });
  return joined;
}

std::vector<PortRef> update_paths(Inventory& inventory) {
  for (fabric::NodeRecord& node : inventory.nodes) node.path.reset();
  inventory.nodes[inventory.local.node].path.emplace();

  std::vector<PortRef> last_hops(inventory.nodes.size());
  walk(inventory, [&](PortRef near, PortRef far) {
    fabric::NodeRecord& reached = inventory.nodes[far.node];
    const wire::DirectedPath& path = *inventory.nodes[near.node].path;
    if (reached.path || !reached.is_switch() || path.hops() == wire::DirectedPath::kMaxHops ||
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
