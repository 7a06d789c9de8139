#include "weft/sm/tenancy/key_holders.hpp"

#include <algorithm>

#include "weft/policy/key_table.hpp"

namespace weft::sm {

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
  // Real tables hold 128 keys or fewer. A device must not cost 2,048 reads by claiming more.
  constexpr std::size_t kLargestTable = 1024;
  const fabric::NodeRecord& node = inventory.nodes[ref.node];
  // Every endport has a table, whatever it claims.
  if (inventory.endport_of(ref) == ref)
    return std::clamp<std::size_t>(node.info.partition_cap(), 1, kLargestTable);
  return node.switch_info
             ? std::min<std::size_t>(node.switch_info->partition_enforcement_cap(), kLargestTable)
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
  return {key_capacity(inventory, ref), ports.p_keys(host), ports.first_p_key(host)};
}

std::vector<PKey> stale_keys(const Plan& plan, const Inventory& inventory, PortRef endport) {
  const fabric::PortRecord& port = inventory.port(endport);
  const PortRef far = inventory.peer(endport);
  if (!is_on_running_link(inventory, endport)) return {};
  const auto is_stopped = [&](PKey key) {
    if (!far) return false;
    const fabric::PortRecord& gate = inventory.port(far);
    return gate.info.partition_enforcement_inbound() &&
           gate.info.partition_enforcement_outbound() && !gate.p_keys.empty() &&
           !policy::allows(gate.p_keys, key) &&
           (policy::allows(plan.policy->p_keys(endport), partition_of(key)) ||
            !policy::allows(gate.p_keys, partition_of(key)));
  };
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
        !is_stopped(key)) {
      stale.push_back(key);
    }
  }
  return stale;
}

}  // namespace weft::sm
