#include "weft/discover/reach.hpp"

#include <algorithm>
#include <utility>

namespace weft::discover {
namespace {

/// Breadth first. `cross(near, far)` says whether to go on from the node at the far end.
template <class Cross>
void walk(const Inventory& inventory, const Sightings& sightings, Cross cross) {
  std::vector<NodeIndex> queue{inventory.local.node};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const PortRef near : inventory.sockets(queue[next])) {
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

void update_paths(Inventory& inventory, const Sightings& sightings) {
  std::vector<std::optional<wire::DirectedPath>> paths(inventory.nodes.size());
  std::vector<PortRef> last_hops(inventory.nodes.size());
  paths[inventory.local.node].emplace();
  walk(inventory, sightings, [&](PortRef near, PortRef far) {
    if (!sightings.is_switch(far.node) || paths[far.node] ||
        paths[near.node]->hops() == wire::DirectedPath::kMaxHops ||
        inventory.port(near).link_trouble != fabric::Trouble::none) {
      return false;
    }
    paths[far.node] = paths[near.node]->then(near.number);
    last_hops[far.node] = near;
    return inventory.port({far.node, 0}).own_trouble == fabric::Trouble::none;
  });
  for (NodeIndex node = 0; node < paths.size(); ++node) {
    const fabric::NodeRecord& record = inventory.nodes[node];
    if (record.path == paths[node] && record.last_hop == last_hops[node]) continue;
    inventory.nodes.edit(node).path = paths[node];
    inventory.nodes.edit(node).last_hop = last_hops[node];
  }
}

bool keeps_paths(const Inventory& before, const Inventory& now) {
  const auto is_spare_trunk = [&](PortRef near, PortRef far) {
    const auto is_reached_without = [&](NodeIndex node, PortRef hop) {
      return before.nodes[node].is_switch() && before.answers({node, 0}) &&
             before.nodes[node].last_hop != hop;
    };
    return is_reached_without(near.node, far) && is_reached_without(far.node, near);
  };
  return before.nodes.size() == now.nodes.size() &&
         std::ranges::all_of(now.nodes.edited_since(before.nodes), [&](NodeIndex node) {
           for (PortRef ref{node, 0}; const fabric::PortRecord& is : now.nodes[node].ports) {
             const fabric::PortRecord& was = before.port(ref);
             if (is.link_trouble != was.link_trouble || is.own_trouble != was.own_trouble ||
                 (is.seen != was.seen && (is.seen || !is_spare_trunk(ref, was.seen))))
               return false;
             ++ref.number;
           }
           return true;
         });
}

}  // namespace weft::discover
