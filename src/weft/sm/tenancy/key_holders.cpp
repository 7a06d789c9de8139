#include "weft/sm/tenancy/key_holders.hpp"

#include <algorithm>

#include "weft/fabric/key_blocks.hpp"
#include "weft/policy/key_table.hpp"

namespace weft::sm {
namespace {

std::span<const PKey> gate_keys(const Plan& plan, const Inventory& inventory, PortRef host) {
  const VirtualPlan::Host* shared = plan.virtual_ports->host(inventory.port(host).guid);
  return shared != nullptr ? shared->gate_keys : plan.policy->p_keys(host);
}

/// Whether the switch port before a host keeps a key from use, now and under the plan, by one that
/// is `allowed` other keys.
bool is_stopped(const Plan& plan, const Inventory& inventory, PortRef host,
                std::span<const PKey> allowed, PKey key) {
  const PortRef far = inventory.peer(host);
  if (!far) return false;
  const fabric::PortRecord& gate = inventory.port(far);
  const auto stops = [&](std::span<const PKey> table) {
    return !policy::allows(table, key) && (policy::allows(allowed, partition_of(key)) ||
                                           !policy::allows(table, partition_of(key)));
  };
  return gate.info.partition_enforcement_inbound() && gate.info.partition_enforcement_outbound() &&
         !gate.p_keys.empty() && stops(gate.p_keys) && stops(gate_keys(plan, inventory, host));
}

}  // namespace

PortRef host_behind(const Inventory& inventory, PortRef ref) {
  if (!inventory.nodes[ref.node].is_switch()) return {};
  const PortRef far = inventory.peer(ref);
  return far && !inventory.nodes[far.node].is_switch() ? far : PortRef{};
}

bool is_on_running_link(const Inventory& inventory, PortRef ref) {
  const PortRef far = inventory.peer(ref);
  return ref.number == 0 || inventory.port(ref).is_active() ||
         (far && inventory.port(far).is_active());
}

std::size_t key_capacity(const Inventory& inventory, PortRef ref) {
  const fabric::NodeRecord& node = inventory.nodes[ref.node];
  // Every endport has a table, whatever it claims.
  if (inventory.endport_of(ref) == ref)
    return std::clamp<std::size_t>(node.info.partition_cap(), 1, fabric::kLargestKeyTable);
  return node.switch_info ? std::min<std::size_t>(node.switch_info->partition_enforcement_cap(),
                                                  fabric::kLargestKeyTable)
                          : 0;
}

PortRef deciding_port(const Inventory& inventory, PortRef endport) {
  const PortRef gate = endport.number == 0 ? PortRef{} : inventory.peer(endport);
  const bool enforces = gate && inventory.nodes[gate.node].is_switch() &&
                        key_capacity(inventory, gate) != 0 &&
                        (inventory.port(gate).info.partition_enforcement_inbound() ||
                         inventory.port(gate).info.partition_enforcement_outbound());
  return enforces ? gate : endport;
}

KeyHolder key_holder(const Plan& plan, const Inventory& inventory, PortRef ref) {
  const policy::PortPolicy& ports = *plan.policy;
  const fabric::NodeRecord& node = inventory.nodes[ref.node];
  if (inventory.endport_of(ref) == ref) {
    if (ports.p_keys(ref).empty()) return {};
    return {key_capacity(inventory, ref), ports.p_keys(ref), ports.first_p_key(ref)};
  }
  const policy::Options& options = ports.policy().options;
  const PortRef host = host_behind(inventory, ref);
  if (!host || !node.switch_info) return {};
  const bool enforces = (options.enforce_inbound && node.switch_info->inbound_enforcement_cap()) ||
                        (options.enforce_outbound && node.switch_info->outbound_enforcement_cap());
  if (!enforces) return {};
  return {key_capacity(inventory, ref), gate_keys(plan, inventory, host), ports.first_p_key(host)};
}

std::vector<PKey> stale_keys(const Plan& plan, const Inventory& inventory, PortRef endport) {
  const fabric::PortRecord& port = inventory.port(endport);
  if (!is_on_running_link(inventory, endport)) return {};
  // A host that fell silent before its table was read may hold any key, if it has lost one.
  std::vector<PKey> any;
  if (port.p_keys.empty() && endport.number != 0 && plan.manages(endport) &&
      key_holder(plan, inventory, endport).capacity != 0 &&
      plan.removed_keys->may_be_held_by(port.guid)) {
    for (const policy::Partition& each : plan.policy->policy().partitions.partitions)
      any.push_back(as_full_member(each.key));
  }
  std::vector<PKey> stale;
  for (const PKey key : any.empty() ? port.p_keys : any) {
    if (partition_of(key) && !policy::allows(plan.policy->p_keys(endport), key) &&
        !is_stopped(plan, inventory, endport, plan.policy->p_keys(endport), key)) {
      stale.push_back(key);
    }
  }
  return stale;
}

std::vector<PKey> stale_virtual_keys(const Plan& plan, const Inventory& inventory,
                                     const VirtualAdapter& adapter) {
  const PortRef host = find_host(*plan.topology, adapter);
  std::vector<PKey> stale;
  if (!host || !plan.virtual_ports->grants || !is_on_running_link(inventory, host)) return stale;
  if (adapter.status == VirtualAdapter::Status::unread) {
    std::ranges::copy_if(plan.removed_keys->lost_by_guests(), std::back_inserter(stale),
                         [&](PKey key) { return !is_stopped(plan, inventory, host, {}, key); });
  }
  for (const VirtualHandle& port : adapter.ports) {
    const std::vector<PKey> allowed = plan.virtual_ports->keys_of(*port).all;
    std::ranges::copy_if(port->table, std::back_inserter(stale), [&](PKey key) {
      return partition_of(key) && !policy::allows(allowed, key) &&
             !is_stopped(plan, inventory, host, allowed, key);
    });
  }
  return stale;
}

}  // namespace weft::sm
