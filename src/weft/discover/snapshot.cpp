#include "weft/discover/snapshot.hpp"

#include <tsl/robin_map.h>

#include <algorithm>

#include "weft/discover/faults.hpp"
#include "weft/discover/reach.hpp"

namespace weft::discover {
namespace {

using fabric::NodeRecord;
using fabric::PortRecord;
using fabric::Trouble;

template <class Visit>
void for_each_port(const Inventory& inventory, Visit visit) {
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    for (const PortRef port : inventory.sockets(node, 0)) visit(port);
  }
}

/// Whether enough was read of a port, and of its node, to manage it.
bool is_known(const Inventory& inventory, PortRef ref) {
  const NodeRecord& node = inventory.nodes[ref.node];
  return inventory.port(ref).read &&
         (!node.is_switch() || (node.switch_info && node.ports[0].read));
}

/// Stops believing the cable at `near`, and blames what lies beyond it.
void reject_cable(Inventory& inventory, PortRef near, Trouble trouble) {
  PortRecord& port = inventory.edit(near);
  if (port.link_trouble == Trouble::none) port.link_trouble = trouble;
  inventory.edit(std::exchange(port.seen, {})).seen = {};
}

/// Returns whether there were any.
bool reject_unusable_cables(Inventory& inventory) {
  bool any = false;
  const auto reject = [&](PortRef near, Trouble trouble) {
    reject_cable(inventory, near, trouble);
    any = true;
  };
  tsl::robin_map<Guid, PortRef> owners{{inventory.port(inventory.local).guid, inventory.local}};
  for_each_port(inventory, [&](PortRef near) {
    const PortRef far = inventory.leads_out(near) ? inventory.peer(near) : PortRef{};
    if (!far || !is_known(inventory, near)) return;
    const PortRef endport = inventory.endport_of(far);
    const PortRecord& record = inventory.port(endport);
    if (!is_known(inventory, far)) {
      const bool garbled = record.own_trouble == Trouble::malformed ||
                           inventory.port(far).link_trouble == Trouble::malformed;
      reject(near, garbled ? Trouble::malformed : Trouble::no_answer);
    } else if (const PortRef owner = owners.emplace(record.guid, endport).first->second;
               owner != endport) {
      inventory.edit(near).seen_guid = inventory.nodes[owner.node].info.node_guid();
      reject(near, Trouble::duplicate);
    } else if (inventory.loses_smps(near) &&
               !(inventory.port(near).is_active() && inventory.port(far).is_active())) {
      // One that is running stays, since routes may still cross it.
      reject(near, Trouble::no_answer);
    }
  });
  return any;
}

/// Drops the nodes and cables that are not joined to the local port, and finds paths to the rest.
void keep_joined(Inventory& inventory) {
  const Sightings sightings(inventory);
  const std::vector<bool> joined = find_joined(inventory, sightings);
  update_paths(inventory, sightings);
  for_each_port(inventory, [&](PortRef near) {
    const PortRef far = sightings.peer(near);
    if (sightings.seen(near) && (!far || !joined[far.node])) inventory.edit(near).seen = {};
  });
  if (std::ranges::count(joined, false) == 0) return;

  std::vector<NodeIndex> new_index(joined.size());
  Versioned<NodeRecord> kept;
  for (NodeIndex node = 0; node < joined.size(); ++node) {
    new_index[node] = static_cast<NodeIndex>(kept.size());
    if (joined[node]) kept.push_back(std::move(inventory.nodes.edit(node)));
  }
  inventory.nodes = std::move(kept);
  inventory.local.node = new_index[inventory.local.node];
  const auto renumber = [&](PortRef& ref) {
    if (ref) ref.node = new_index[ref.node];
  };
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    NodeRecord& record = inventory.nodes.edit(node);
    renumber(record.last_hop);
    for (PortRecord& port : record.ports) renumber(port.seen);
  }
}

wire::LinkRate rate_of(const Inventory& inventory, PortRef near, PortRef far) {
  const auto rate_at = [&](PortRef ref) {
    return wire::active_rate(inventory.port(ref).info,
                             inventory.port(inventory.endport_of(ref)).info);
  };
  // An end that lacks a capability bit reports only the older speeds.
  wire::LinkRate rate =
      std::max(rate_at(near), rate_at(far), [](auto a, auto b) { return a.speed < b.speed; });
  const bool fdr10 = inventory.port(near).fdr10 || inventory.port(far).fdr10;
  if (fdr10 && rate.speed == wire::LinkSpeed::qdr) rate.speed = wire::LinkSpeed::fdr10;
  return rate;
}

bool keeps_rate(const Topology& topology, const Inventory& inventory, PortRef near) {
  const PortRef far = topology.port(near).peer;
  return !far ||
         rate_of(inventory, std::min(near, far), std::max(near, far)) == topology.port(near).rate;
}

void copy_lid(const wire::PortInfo& info, fabric::Port& endport) {
  endport.lid = is_unicast(info.lid()) ? info.lid() : Lid();
  endport.lmc = endport.lid && endport.lid.value % (1U << info.lmc()) == 0 ? info.lmc() : 0;
}

Topology topology_of(const Inventory& inventory) {
  fabric::TopologyBuilder builder;
  for (const NodeRecord& node : inventory.nodes) {
    builder.add_node({.type = node.info.node_type(),
                      .port_count = node.info.port_count(),
                      .enhanced_port0 = node.switch_info && node.switch_info->enhanced_port0(),
                      .device_id = node.info.device_id(),
                      .vendor_id = node.info.vendor_id(),
                      .guid = node.info.node_guid(),
                      .system_guid = node.info.system_guid(),
                      .description = std::string(node.description.text())});
  }
  for_each_port(inventory, [&](PortRef near) {
    const PortRecord& record = inventory.port(near);
    if (record.seen && near < record.seen) {
      builder.connect(near, record.seen, rate_of(inventory, near, record.seen));
    }
    if (inventory.endport_of(near) != near) return;
    fabric::Port& endport = builder.port(near);
    endport.guid = record.guid;
    copy_lid(record.info, endport);
  });
  return std::move(builder).build();
}

/// All that plans and elections read of a node or a port, apart from its cables.
auto essentials_of(const NodeRecord& node) {
  const wire::SwitchInfo info = node.switch_info.value_or(wire::SwitchInfo());
  return std::tuple(node.info.system_guid(), node.info.device_id(), node.description.bytes,
                    node.path.has_value(), info.linear_fdb_top(), info.linear_fdb_cap(),
                    info.enhanced_port0());
}

auto essentials_of(const PortRecord& port) {
  return std::tuple(fabric::essentials_of(port.info), port.guid, port.read, port.m_key,
                    port.info.m_key(), port.info.m_key_protect_bits(), port.link_trouble,
                    port.own_trouble);
}

/// Both ends of the trunks that went down, if nothing else has happened to the `edited` nodes.
std::optional<std::vector<PortRef>> find_lost_trunks(const Snapshot& before, const Inventory& now,
                                                     std::span<const NodeIndex> edited) {
  if (now.nodes.size() != before.inventory.nodes.size()) return std::nullopt;
  const Topology& topology = before.topology;
  std::vector<PortRef> lost;
  for (const NodeIndex node : edited) {
    if (essentials_of(before.inventory.nodes[node]) != essentials_of(now.nodes[node]))
      return std::nullopt;
    for (const PortRef ref : topology.sockets(node, 0)) {
      const PortRecord& port = now.port(ref);
      const PortRef far = topology.port(ref).peer;
      if (topology.is_trunk(ref) && !port.is_up() && !now.port(far).is_up() && now.answers(ref)) {
        if (before.inventory.port(ref).link_trouble != Trouble::none) return std::nullopt;
        lost.push_back(ref);
      } else if (port.seen != far ||
                 essentials_of(port) != essentials_of(before.inventory.port(ref)) ||
                 !keeps_rate(topology, now, ref)) {
        return std::nullopt;
      }
    }
  }
  return lost;
}

}  // namespace

Snapshot assemble_snapshot(Inventory inventory, const Snapshot* previous) {
  Snapshot snapshot;
  std::vector<NodeIndex> edited;
  if (previous != nullptr) {
    edited = inventory.nodes.edited_since(previous->inventory.nodes);
    snapshot.lost_trunks = find_lost_trunks(*previous, inventory, edited);
  }
  if (snapshot.lost_trunks) {
    snapshot.topology = without_cables(previous->topology, *snapshot.lost_trunks);
    snapshot.changed = {snapshot.topology, std::move(edited)};
  } else {
    keep_joined(inventory);
    if (reject_unusable_cables(inventory)) keep_joined(inventory);
    snapshot.topology = topology_of(inventory);
    snapshot.changed = fabric::Extent(snapshot.topology);
  }
  snapshot.inventory = std::move(inventory);
  if (!snapshot.lost_trunks || !previous->faults.empty())
    snapshot.faults = describe_faults(snapshot.topology, snapshot.inventory);
  return snapshot;
}

bool catch_up_with_writes(Snapshot& snapshot, const fabric::Extent& written) {
  for (const NodeIndex node : written.nodes) {
    for (const PortRef ref : snapshot.topology.sockets(node)) {
      if (!keeps_rate(snapshot.topology, snapshot.inventory, ref)) return false;
    }
  }
  fabric::TopologyBuilder builder(std::move(snapshot.topology));
  for (const PortRef ref : written.endports) {
    const wire::PortInfo& info = snapshot.inventory.port(ref).info;
    const fabric::Port& port = builder.draft().port(ref);
    if (port.lid != info.lid() || port.lmc != info.lmc()) copy_lid(info, builder.port(ref));
  }
  snapshot.topology = std::move(builder).build();
  return true;
}

std::set<Place> find_oddities(const Snapshot& snapshot) {
  std::set<Place> found;
  if (snapshot.faults.empty()) return found;
  for_each_port(snapshot.inventory, [&](PortRef ref) {
    const PortRecord& port = snapshot.inventory.port(ref);
    const bool has_odd_link =
        port.link_trouble == Trouble::duplicate || port.link_trouble == Trouble::malformed;
    // A port that cannot be asked has only what an earlier survey saw, which confirms nothing.
    if ((has_odd_link && snapshot.inventory.answers(ref)) || port.own_trouble == Trouble::malformed)
      found.insert(place_of(snapshot.topology, ref));
  });
  return found;
}

}  // namespace weft::discover
