#include "weft/discover/snapshot.hpp"

#include <tsl/robin_map.h>

#include <algorithm>

#include "weft/discover/faults.hpp"
#include "weft/discover/reach.hpp"

namespace weft::discover {
namespace {

using fabric::Inventory;
using fabric::NodeIndex;
using fabric::NodeRecord;
using fabric::PortRecord;
using fabric::PortRef;
using fabric::Trouble;

template <class Visit>
void for_each_port(const Inventory& inventory, Visit visit) {
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    for (std::size_t number = 0; number < inventory.nodes[node].ports.size(); ++number) {
      visit(PortRef{node, static_cast<PortNumber>(number)});
    }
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
  PortRecord& port = inventory.port(near);
  if (port.link_trouble == Trouble::none) port.link_trouble = trouble;
  inventory.port(std::exchange(port.seen, {})).seen = {};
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
      inventory.port(near).seen_guid = inventory.nodes[owner.node].info.node_guid();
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
    if (sightings.seen(near) && (!far || !joined[far.node])) inventory.port(near).seen = {};
  });
  if (std::ranges::count(joined, false) == 0) return;

  std::vector<NodeIndex> new_index(joined.size());
  std::vector<NodeRecord> kept;
  for (NodeIndex node = 0; node < joined.size(); ++node) {
    new_index[node] = static_cast<NodeIndex>(kept.size());
    if (joined[node]) kept.push_back(std::move(inventory.nodes[node]));
  }
  inventory.nodes = std::move(kept);
  inventory.local.node = new_index[inventory.local.node];
  for_each_port(inventory, [&](PortRef ref) {
    PortRef& seen = inventory.port(ref).seen;
    if (seen) seen.node = new_index[seen.node];
  });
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

fabric::Topology topology_of(const Inventory& inventory) {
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
    if (!is_unicast(record.info.lid())) return;
    endport.lid = record.info.lid();
    endport.lmc = endport.lid.value % (1U << record.info.lmc()) == 0 ? record.info.lmc() : 0;
  });
  return std::move(builder).build();
}

}  // namespace

Snapshot assemble_snapshot(Inventory inventory) {
  keep_joined(inventory);
  if (reject_unusable_cables(inventory)) keep_joined(inventory);

  Snapshot snapshot{.topology = topology_of(inventory), .inventory = std::move(inventory)};
  snapshot.faults = describe_faults(snapshot.topology, snapshot.inventory);
  return snapshot;
}

std::set<Place> find_oddities(const Snapshot& snapshot) {
  std::set<Place> found;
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
