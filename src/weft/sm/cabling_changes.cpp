#include "weft/sm/cabling_changes.hpp"

#include "weft/base/text.hpp"
#include "weft/sm/link_health.hpp"

namespace weft::sm {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;
using fabric::Topology;

Place far_place(const Topology& topology, PortRef near) {
  const PortRef far = topology.port(near).peer;
  return far ? Place(topology.node(far.node).guid, far.number) : Place();
}

}  // namespace

std::string cable_name(const Topology& topology, PortRef near, PortRef far) {
  return fmt::format("from {} to {}", topology.name(near), topology.name(far));
}

CablingHistory::CablingHistory(const discover::Snapshot& snapshot) : topology_(snapshot.topology) {
  note_states(snapshot.inventory);
}

std::vector<CableChange> CablingHistory::changes_in(const discover::Snapshot& snapshot) const {
  const Topology& now = snapshot.topology;
  std::vector<CableChange> changes;
  std::set<std::pair<CableChange::Kind, Place>> listed;
  const auto list = [&](CableChange::Kind kind, const Topology& topology, PortRef end) {
    const PortRef far = topology.port(end).peer;
    const Place cable = LinkHealth::key_of(topology, end, far);
    if (listed.emplace(kind, cable).second)
      changes.push_back({kind, cable, cable_name(topology, end, far)});
  };
  for (NodeIndex node = 0; node < now.nodes().size(); ++node) {
    const auto old_node = topology_.find(now.node(node).guid);
    if (!old_node || topology_.node(*old_node).port_count != now.node(node).port_count) continue;
    for (PortNumber number = 1; number <= now.node(node).port_count; ++number) {
      const PortRef port{node, number};
      const PortRef old_port{*old_node, number};
      if (!snapshot.inventory.leads_out(port)) continue;
      if (far_place(now, port) != far_place(topology_, old_port)) {
        if (topology_.port(old_port).peer) list(CableChange::Kind::down, topology_, old_port);
        if (now.port(port).peer) list(CableChange::Kind::up, now, port);
      } else if (now.port(port).peer && was_active_[topology_.index_of(old_port)] &&
                 !snapshot.inventory.port(port).is_active()) {
        list(CableChange::Kind::bounced, now, port);
      }
    }
  }
  return changes;
}

void CablingHistory::note_states(const fabric::Inventory& inventory) {
  was_active_.clear();
  for (const fabric::NodeRecord& node : inventory.nodes) {
    for (const fabric::PortRecord& port : node.ports) was_active_.push_back(port.is_active());
  }
}

}  // namespace weft::sm
