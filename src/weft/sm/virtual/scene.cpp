#include "weft/sm/virtual/scene.hpp"

#include <algorithm>

#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {

bool differ(std::span<const PKey> a, std::span<const PKey> b) {
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b);
  const auto is_used = [](PKey key) { return static_cast<bool>(key); };
  return std::any_of(rest_of_a, a.end(), is_used) || std::any_of(rest_of_b, b.end(), is_used);
}

PortRef VirtualScene::reachable_host(const VirtualAdapter& adapter) const {
  const PortRef host = ports().grants ? find_host(*plan->topology, adapter) : PortRef();
  return host && plan->manages(host) && inventory.answers(host) ? host : PortRef();
}

// A port that another manager has activated is left as it is until a sweep has compared it with the
// files.
bool VirtualScene::is_judged(const VirtualPort& port) const {
  return port.is_served || ports().has_seen(port) || (!port.is_active() && !has_doubts);
}

Obstacle VirtualScene::obstacle_for(const VirtualAdapter& adapter, const VirtualPort& port) const {
  if (!port.has_its_guid()) return Obstacle::refused;
  const VirtualPlan::Host* host = ports().host(adapter.port);
  if (host == nullptr || !is_judged(port)) return Obstacle::unplanned;
  const bool is_seen = ports().has_seen(port);
  if (port.needs_lid) {
    const Lid lid = ports().lids->of(port);
    if (!lid) return is_seen ? Obstacle::no_lid : Obstacle::unplanned;
    if (std::ranges::binary_search(plan->unrouted_lids, lid)) return Obstacle::no_route;
  }
  const PortRef gate = plan->topology->port(find_host(*plan->topology, adapter)).peer;
  if (inventory.endport_of(gate) == gate || key_holder(*plan, inventory, gate).capacity == 0)
    return Obstacle::none;
  for (const PKey key : ports().keys_of(port).all) {
    if (!policy::allows(host->needed_keys, key)) return Obstacle::unplanned;
    if (!policy::allows(host->gate_keys, key)) return Obstacle::no_room;
    if (!policy::allows(inventory.port(gate).p_keys, key) && !contested.contains(partition_of(key)))
      return Obstacle::gate_lags;
  }
  return Obstacle::none;
}

Lid VirtualScene::lid_for(const VirtualPort& port) const {
  if (!port.needs_lid) return port.lid;
  const Lid own = ports().lids->of(port);
  return own ? own : VirtualLids::kParking;
}

// A port whose LID has gone to another can be stopped from using it only by taking its keys.
policy::PortKeys VirtualScene::wanted_keys(const VirtualPort& port) const {
  const bool has_lost_lid = port.needs_lid && !ports().lids->of(port) && ports().has_seen(port);
  return has_lost_lid ? policy::PortKeys() : ports().keys_of(port);
}

policy::KeyTableChange VirtualScene::change_for(const VirtualPort& port,
                                                std::span<const PKey> table) const {
  const policy::PortKeys keys = wanted_keys(port);
  policy::KeyTableChange change =
      policy::change_key_table(table, keys.all, keys.first, port.key_capacity);
  change.hold_back(contested);
  if (port.has_its_guid() && !is_judged(port))
    change.narrowed = change.wanted = {table.begin(), table.end()};
  return change;
}

bool VirtualScene::must_remove_keys(const VirtualAdapter& adapter) const {
  if (!ports().grants) return false;
  // Until a plan has seen a running port, nobody joins a partition that it may have to leave.
  const auto awaits_plan = [this](const VirtualHandle& port) {
    return port->is_active() && !is_judged(*port);
  };
  if ((adapter.status == VirtualAdapter::Status::unread ||
       std::ranges::any_of(adapter.ports, awaits_plan)) &&
      !stale_virtual_keys(*plan, inventory, adapter).empty())
    return true;
  if (adapter.status == VirtualAdapter::Status::unread) return false;
  // The switch port confines the physical port too, unless it has the key for a function.
  const bool has_functions = std::ranges::any_of(adapter.ports, &VirtualPort::is_up);
  return (has_functions && adapter.base.is_active() &&
          !std::ranges::all_of(adapter.base.table,
                               [&](PKey key) {
                                 const VirtualPlan::Host* host = ports().host(adapter.port);
                                 return !key || host == nullptr ||
                                        policy::allows(host->own_keys, key);
                               })) ||
         std::ranges::any_of(adapter.ports, [this](const VirtualHandle& port) {
           return !port->table.empty() &&
                  differ(port->table, change_for(*port, port->table).narrowed);
         });
}

std::vector<PKey> VirtualScene::base_table(const VirtualAdapter& adapter) const {
  const PortRef host = find_host(*plan->topology, adapter);
  const std::vector<PKey>& physical = inventory.port(host).p_keys;
  const std::span<const PKey> keys = plan->policy->p_keys(host);
  const std::span<const PKey> model =
      has_removed_keys && !physical.empty() ? physical : adapter.base.table;
  return policy::change_key_table(model, keys, {}, adapter.base.key_capacity).narrowed;
}

VirtualPort VirtualScene::as_served(const VirtualAdapter& adapter, VirtualPort port,
                                    bool is_activated) const {
  const VirtualLids& lids = *ports().lids;
  const Lid own = lids.of(port);
  if (own || (lids.is_exhausted && ports().has_seen(port))) port.kept_lid = own;
  port.is_served = ports().host(adapter.port) != nullptr && port.has_its_guid() &&
                   is_judged(port) && (port.is_active() || port.is_served || is_activated) &&
                   (!port.needs_lid || (own && port.lid == own));
  const VirtualHandle lender = port.needs_lid ? nullptr : adapter.find(port.lid_by_index);
  port.served_lid = lender && lender->is_served ? lender->lid : port.lid;
  if (!port.is_served) {
    port.served_lid = {};
    port.keys.clear();
    return port;
  }
  port.keys = ports().keys_of(port).all;
  // Until others have lost theirs, it has gained nothing.
  if (!has_removed_keys || !ports().manages()) {
    for (PKey& key : port.keys) {
      if (!policy::allows(port.table, key)) key = partition_of(key);
    }
    std::erase_if(port.keys, [&](PKey key) { return !policy::allows(port.table, key); });
  }
  return port;
}

}  // namespace weft::sm
