#include "weft/sm/sweep/cabling_changes.hpp"

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

std::string_view verb_for(CableChange::Kind kind) {
  switch (kind) {
    case CableChange::Kind::down: return "went down";
    case CableChange::Kind::up: return "came up";
    case CableChange::Kind::bounced: return "went down and came back";
  }
  return {};
}

Place far_place(const Topology& topology, PortRef near) {
  const PortRef far = topology.port(near).peer;
  return far ? place_of(topology, far) : Place();
}

/// A node that is left out as a duplicate, or let in again, has had its link all along.
bool is_only_disputed(const fabric::PortRecord& before, const fabric::PortRecord& now) {
  return before.is_up() && now.info.state() >= before.info.state() &&
         (before.link_trouble == fabric::Trouble::duplicate ||
          now.link_trouble == fabric::Trouble::duplicate);
}

}  // namespace

CablingChanges find_cabling_changes(const discover::Snapshot& before,
                                    const discover::Snapshot& snapshot) {
  const Topology& old = before.topology;
  const Topology& now = snapshot.topology;
  CablingChanges changes;
  std::set<std::pair<CableChange::Kind, Place>> listed;
  const auto list = [&](CableChange::Kind kind, const Topology& topology, PortRef end) {
    const PortRef far = topology.port(end).peer;
    const Place cable = cable_of(topology, end, far);
    const Place other =
        fabric::place_of(topology, fabric::place_of(topology, end) == cable ? far : end);
    if (listed.emplace(kind, cable).second)
      changes.cables.push_back(
          {kind, cable, other, cable_name(topology, end, far), topology.is_trunk(end)});
  };
  for (const NodeIndex node : snapshot.changed.nodes) {
    const auto old_node = old.find(now.node(node).guid);
    if (!old_node || old.node(*old_node).port_count != now.node(node).port_count) continue;
    for (const PortRef port : now.sockets(node)) {
      const PortRef old_port{*old_node, port.number};
      if (!snapshot.inventory.leads_out(port)) continue;
      if (far_place(now, port) != far_place(old, old_port)) {
        if (is_only_disputed(before.inventory.port(old_port), snapshot.inventory.port(port)))
          continue;
        if (old.port(old_port).peer) list(CableChange::Kind::down, old, old_port);
        if (now.port(port).peer) list(CableChange::Kind::up, now, port);
      } else if (now.port(port).peer && before.inventory.port(old_port).is_active() &&
                 !snapshot.inventory.port(port).is_active()) {
        list(CableChange::Kind::bounced, now, port);
      }
    }
  }
  for (const PortRef endport : snapshot.changed.endports) {
    if (snapshot.inventory.port(endport).info.master_sm_lid() ||
        snapshot.inventory.carries_traffic(endport))
      continue;
    const PortRef was = old.find(fabric::place_of(now, endport));
    if (!was || !old.is_endport(was) || before.inventory.port(was).info.master_sm_lid())
      changes.boots.insert(fabric::place_of(now, endport));
  }
  if (snapshot.lost_trunks) return changes;
  for (const NodeIndex node : old.switches()) {
    const Guid guid = old.node(node).guid;
    if (!now.find(guid)) changes.lost_switches.emplace(guid, old.name(node));
  }
  return changes;
}

std::vector<std::string> describe_changes(const CablingChanges& changes, const Topology& topology,
                                          const LinkHealth& health, const LidLedger& lids) {
  std::vector<std::string> lines;
  lines.reserve(changes.lost_switches.size() + changes.boots.size());
  for (const auto& [guid, name] : changes.lost_switches) {
    if (!health.is_lossy(guid)) lines.push_back(fmt::format("The switch {} went down.", name));
  }
  for (const auto& [guid, number] : changes.boots) {
    if (number != 0 || health.is_lossy(guid)) continue;
    const NodeIndex node = *topology.find(guid);
    lines.push_back(fmt::format(
        "The switch {} {}.", topology.name(node),
        lids.known().contains(topology.port({node, 0}).guid) ? "has rebooted" : "is new"));
  }
  const auto is_explained = [&](const Place& end) {
    return changes.lost_switches.contains(end.first) || changes.boots.contains({end.first, 0}) ||
           health.is_lossy(end.first);
  };
  for (const CableChange& change : changes.cables) {
    if (health.is_unstable(change.cable) || is_explained(change.cable) || is_explained(change.far))
      continue;
    lines.push_back(fmt::format("The link {} {}.", change.name, verb_for(change.kind)));
  }
  return lines;
}

}  // namespace weft::sm
