#include <algorithm>

#include "weft/routing/repair/lost_trunks.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

/// Both ends of the trunks that are newly avoided. Nothing if other exclusions have changed.
std::optional<std::vector<PortRef>> find_drained_trunks(const PlanInput& input) {
  const Exclusions& before = input.previous->exclusions;
  const Exclusions& now = input.exclusions;
  if (now.barred != before.barred || now.unstable != before.unstable ||
      !std::ranges::includes(now.avoided, before.avoided))
    return std::nullopt;
  const Topology& found = input.snapshot.topology;
  std::vector<PortRef> ends;
  for (const Place& place : now.avoided) {
    if (before.avoided.contains(place)) continue;
    const PortRef end = found.find(place);
    if (!end || !found.is_trunk(end) || !input.snapshot.inventory.port(end).is_active())
      return std::nullopt;
    ends.insert(ends.end(), {end, found.port(end).peer});
  }
  return ends;
}

bool has_unstable_cable(const PlanInput& input, NodeIndex node) {
  const Topology& found = input.snapshot.topology;
  return std::ranges::any_of(input.exclusions.unstable, [&](const Place& cable) {
    const PortRef end = found.find(cable);
    return end && (end.node == node || found.port(end).peer.node == node);
  });
}

/// Returns false if a trunk that is left out may have to come back.
bool follow_cabling(const PlanInput& input, std::span<const PortRef> drained, Plan& plan) {
  const std::vector<PortRef>& lost = *input.snapshot.lost_trunks;
  std::vector<PortRef>& unused = *plan.lost_trunks;
  for (const std::span<const PortRef> ends : {std::span(lost), drained}) {
    for (const PortRef end : ends) {
      // Damping may take only a share of what a switch has left.
      if (has_unstable_cable(input, end.node)) return false;
      if (plan.topology->port(end).peer) unused.push_back(end);
    }
  }
  std::erase_if(plan.unplanned_links,
                [&](PortRef end) { return !input.snapshot.inventory.port(end).is_active(); });
  plan.unplanned_links.insert(plan.unplanned_links.end(), drained.begin(), drained.end());
  std::ranges::sort(plan.unplanned_links);
  plan.unplanned_links.erase(std::ranges::unique(plan.unplanned_links).begin(),
                             plan.unplanned_links.end());
  if (!lost.empty())
    plan.cabling = std::make_shared<const Topology>(without_cables(*plan.cabling, lost));
  if (!unused.empty())
    plan.topology = std::make_shared<const Topology>(without_cables(*plan.topology, unused));
  return true;
}

bool follow_routes(const PlanInput& input, Plan& plan) {
  if (plan.lost_trunks->empty()) return true;
  const Plan& previous = *input.previous;
  auto routes = routing::mend_lost_trunks(*previous.topology, *previous.routes, *plan.topology,
                                          input.cache->of_topology);
  // Old routes and trees still cross a drained trunk, and could close a credit loop with a new
  // order.
  if (!routes || (routes->order != previous.routes->order && !plan.unplanned_links.empty()) ||
      !plan.proof->extend({*previous.topology, previous.routes->tables, previous.routes->order},
                          {*plan.topology, routes->tables, routes->order}))
    return false;
  plan.routes = plan.ideal = std::make_shared<const routing::Routes>(std::move(*routes));
  return true;
}

/// Returns the endports whose keys change, and the switch ports that enforce them.
std::vector<PortRef> follow_policy(const PlanInput& input, Plan& plan) {
  if (!plan.removed_keys->is_for(input.keys, input.policy))
    plan.removed_keys = std::make_shared<const RemovedKeys>(
        input.keys, input.policy, input.snapshot.virtual_adapters, input.lids.known());
  if (input.policy == plan.policy->shared_policy()) return {};
  const auto before = std::exchange(plan.policy, std::make_shared<const policy::PortPolicy>(
                                                     input.policy, *plan.topology, *plan.policy));
  std::vector<PortRef> ports;
  for (const PortRef endport : plan.topology->endports()) {
    if (std::ranges::equal(before->p_keys(endport), plan.policy->p_keys(endport)) &&
        before->first_p_key(endport) == plan.policy->first_p_key(endport))
      continue;
    ports.push_back(endport);
    if (const PortRef gate = plan.topology->attachment(endport)) ports.push_back(gate);
  }
  return ports;
}

/// Adds to `changed` the switches whose ports get other keys. Returns false if LIDs have to change.
bool follow_virtual_ports(const PlanInput& input, Plan& plan, std::vector<NodeIndex>& changed) {
  const VirtualPlan& before = *input.previous->virtual_ports;
  if (before.adapters == input.snapshot.virtual_adapters && before.policy == input.policy)
    return true;
  VirtualPlan next = plan_virtual_keys(input, plan);
  if (!keeps_virtual_lids(before, next)) return false;
  next.lids = before.lids;
  for (const VirtualAdapter* adapter : list_changed_gates(before, next))
    changed.push_back(plan.topology->port(find_host(*plan.topology, *adapter)).peer.node);
  plan.virtual_ports = std::make_shared<const VirtualPlan>(std::move(next));
  return true;
}

}  // namespace

std::optional<Plan> follow_previous_plan(const PlanInput& input) {
  const Plan* previous = input.previous;
  if (!input.snapshot.lost_trunks || !input.cache || !previous || !previous->can_be_followed() ||
      input.requests != PlanRequests() || input.settings.given_tables ||
      input.policy->options != previous->policy->policy().options)
    return std::nullopt;
  const auto drained = find_drained_trunks(input);
  if (!drained) return std::nullopt;

  Plan plan{.topology = previous->topology,
            .cabling = previous->cabling,
            .routes = previous->routes,
            .ideal = previous->ideal,
            .verdict = previous->verdict,
            .policy = previous->policy,
            .removed_keys = previous->removed_keys,
            .virtual_ports = previous->virtual_ports,
            .exclusions = input.exclusions,
            .proof = previous->proof,
            .intact = previous->intact.value_or(Routing{previous->topology, previous->routes}),
            .lost_trunks = std::vector<PortRef>(),
            .managed = previous->managed,
            .is_frozen = previous->is_frozen,
            .drained = input.exclusions.avoided,
            .unplanned_links = previous->unplanned_links};
  if (!follow_cabling(input, *drained, plan) || !follow_routes(input, plan)) return std::nullopt;
  std::vector<NodeIndex> changed = input.snapshot.changed.nodes;
  for (const PortRef port : follow_policy(input, plan)) changed.push_back(port.node);
  if (!follow_virtual_ports(input, plan, changed)) return std::nullopt;
  for (const PortRef end : *drained) changed.push_back(end.node);
  plan.changed = {*plan.topology, std::move(changed)};
  return plan;
}

}  // namespace weft::sm
