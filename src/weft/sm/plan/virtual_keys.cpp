#include <algorithm>
#include <set>

#include "weft/policy/key_table.hpp"
#include "weft/sm/plan/steps.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {
namespace {

void keep_widest_keys(std::vector<PKey>& keys) {
  std::ranges::sort(keys, {}, policy::rank_in_list);
  keys.erase(std::ranges::unique(keys, {}, partition_of).begin(), keys.end());
}

/// The physical port comes first, and then the partitions that are in use.
std::vector<PKey> fit_to_gate(const VirtualPlan::Host& host, std::span<const PKey> present,
                              std::size_t capacity) {
  std::vector<PKey> keys = host.needed_keys;
  if (keys.size() <= capacity || capacity == 0) return keys;
  const auto is_own = [&](PKey key) { return policy::allows(host.own_keys, partition_of(key)); };
  std::ranges::stable_sort(keys, {}, [&](PKey key) {
    return std::pair(!is_own(key), !policy::allows(present, partition_of(key)));
  });
  keys.resize(std::max<std::size_t>(capacity, std::ranges::count_if(keys, is_own)));
  keep_widest_keys(keys);
  return keys;
}

/// The partitions that the policy gives to anything but the physical ports of this fabric.
std::set<PKey> list_virtual_partitions(const policy::Policy& policy, const Topology& topology) {
  std::set<Guid> physical;
  for (const PortRef endport : topology.endports()) physical.insert(topology.port(endport).guid);
  std::set<PKey> partitions;
  for (const policy::Grant& grant : policy.partitions.grants) {
    const bool is_virtual = grant.ports == policy::Ports::one
                                ? !physical.contains(grant.guid)
                                : covers(grant.ports, policy::PortKind::virtual_port);
    if (is_virtual && grant.membership != policy::Membership::none)
      partitions.insert(grant.partition);
  }
  return partitions;
}

}  // namespace

bool VirtualPlan::has_seen(const VirtualPort& port) const {
  const Host* known = host(port.host);
  const VirtualHandle seen = known != nullptr ? known->adapter->find(port.index) : nullptr;
  return seen && seen->guid == port.guid && seen->refusal == port.refusal &&
         seen->needs_lid == port.needs_lid && seen->state >= port.state;
}

policy::PortKeys VirtualPlan::keys_of(const VirtualPort& port) const {
  return port.has_its_guid() ? grants->keys_of(port.guid, policy::PortKind::virtual_port)
                             : policy::PortKeys();
}

std::vector<PKey> VirtualPlan::gate_keys_for(const VirtualAdapter& adapter,
                                             std::span<const PKey> own) const {
  std::vector<PKey> keys(own.begin(), own.end());
  for (const VirtualHandle& port : adapter.ports) {
    if (adapter.status == VirtualAdapter::Status::unread || serves(*port))
      std::ranges::copy(keys_of(*port).all, std::back_inserter(keys));
  }
  keep_widest_keys(keys);
  return keys;
}

std::vector<const VirtualAdapter*> list_changed_gates(const VirtualPlan& before,
                                                      const VirtualPlan& after) {
  std::vector<const VirtualAdapter*> changed;
  if (&before == &after) return changed;
  for (const auto& [guid, host] : after.hosts) {
    const VirtualPlan::Host* old = before.host(guid);
    if (old == nullptr || old->gate_keys != host->gate_keys) changed.push_back(host->adapter.get());
  }
  return changed;
}

VirtualPlan plan_virtual_keys(const PlanInput& input, const Plan& plan) {
  static const VirtualPlan kNoPlan;
  const VirtualPlan& before = input.previous != nullptr ? *input.previous->virtual_ports : kNoPlan;
  VirtualPlan next{.policy = input.policy};
  if (input.snapshot.virtual_adapters->empty()) return next;
  next.adapters = input.snapshot.virtual_adapters;
  const std::vector<policy::Grant>& grants = input.policy->partitions.grants;
  const bool has_same_policy = before.grants && before.policy == input.policy;
  next.grants =
      has_same_policy ? before.grants : std::make_shared<const policy::GrantIndex>(grants);
  std::optional<std::vector<Guid>> regranted;
  if (has_same_policy) regranted.emplace();
  if (!has_same_policy && before.grants && before.manages() == next.manages())
    regranted = policy::list_regranted(before.policy->partitions.grants, grants);
  const auto is_regranted = [&](const VirtualHandle& port) {
    return std::ranges::binary_search(*regranted, port->guid);
  };

  const Inventory& inventory = input.snapshot.inventory;
  std::optional<std::set<PKey>> virtual_partitions;
  next.hosts.reserve(next.adapters->size());
  for (const auto& adapter : *next.adapters) {
    const PortRef endport = find_host(*plan.topology, *adapter);
    if (!endport) continue;
    const std::span<const PKey> own = plan.policy->p_keys(endport);
    const VirtualPlan::Host* old = before.host(adapter->port);
    if (old != nullptr && regranted && old->adapter == adapter && !adapter->has_unread_traffic &&
        std::ranges::equal(old->own_keys, own) &&
        (regranted->empty() || std::ranges::none_of(adapter->ports, is_regranted))) {
      next.hosts.emplace(adapter->port, before.hosts.at(adapter->port));
      continue;
    }
    VirtualPlan::Host host{adapter, {own.begin(), own.end()}, next.gate_keys_for(*adapter, own)};
    const PortRef gate = plan.topology->port(endport).peer;
    const std::vector<PKey>& present = inventory.port(gate).p_keys;
    if (adapter->has_unread_traffic) {
      if (!virtual_partitions)
        virtual_partitions = list_virtual_partitions(*input.policy, *plan.topology);
      std::ranges::copy_if(present, std::back_inserter(host.needed_keys), [&](PKey key) {
        return virtual_partitions->contains(partition_of(key));
      });
      keep_widest_keys(host.needed_keys);
    }
    host.gate_keys = fit_to_gate(host, present, key_capacity(inventory, gate));
    next.hosts.emplace(adapter->port, std::make_shared<const VirtualPlan::Host>(std::move(host)));
  }
  return next;
}

}  // namespace weft::sm
