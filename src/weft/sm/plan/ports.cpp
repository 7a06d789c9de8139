#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/plan/islands.hpp"
#include "weft/sm/plan/silent_regions.hpp"
#include "weft/sm/plan/steps.hpp"
#include "weft/sm/plan/usable_cabling.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {
namespace {

/// The highest LID that a switch can route.
Lid table_limit(const Inventory& inventory, NodeIndex node) {
  const std::size_t entries = inventory.nodes[node].switch_info->linear_fdb_cap();
  return Lid(std::clamp<std::size_t>(entries, 1, kLastUnicastLid.value + 1) - 1);
}

/// Numbers the ports within the smallest table that can hold them all. A switch with a smaller
/// one must not cost a running port its LID.
Result<std::vector<Lid>> choose_lids(const Topology& topology, const PlanInput& input,
                                     std::span<const routing::HiddenLid> hidden) {
  const Inventory& inventory = input.snapshot.inventory;
  fabric::LidRules rules{.host_lmc = input.settings.lmc, .is_running = [&](PortRef endport) {
                           return inventory.carries_traffic(endport);
                         }};
  for (const routing::HiddenLid& each : hidden) rules.unseen.push_back(each.lid);
  list_virtual_lids(input, rules.unseen);
  std::set<Lid> limits;
  for (const NodeIndex node : topology.switches()) limits.insert(table_limit(inventory, node));
  if (limits.empty()) limits.insert(kLastUnicastLid);

  Lid highest_running;
  for (const PortRef endport : topology.endports()) {
    if (rules.is_running(endport))
      highest_running = std::max(highest_running, topology.port(endport).lid);
  }
  Result<std::vector<Lid>> lids;
  for (const Lid limit : limits) {
    if (limit < highest_running && limit != *limits.rbegin()) continue;
    rules.limit = limit;
    lids = assign_lids(topology, input.lids.known(), rules);
    if (lids) return lids;
  }
  if (rules.limit == kLastUnicastLid) return lids;
  return fail("the fabric has {} to address, but no switch's forwarding table holds more than {}.",
              count_of(topology.endports().size(), "port"), count_of(rules.limit.value, "LID"));
}

/// The cables to use.
Topology plan_cabling(const PlanInput& input, const std::set<Place>& cut_off, Plan& plan) {
  const Topology& found = input.snapshot.topology;
  const Inventory& inventory = input.snapshot.inventory;
  Exclusions exclusions = input.exclusions;
  // A silent leaf spreads its traffic over all spines, and cannot be told to leave one.
  if (input.previous && has_frozen_senders(input.snapshot)) {
    exclusions.avoided = input.previous->drained;
    std::ranges::set_symmetric_difference(exclusions.avoided, input.exclusions.avoided,
                                          std::inserter(plan.postponed, plan.postponed.end()));
  }
  plan.drained = exclusions.avoided;
  exclusions.barred.insert(cut_off.begin(), cut_off.end());
  for (const PortRef near : found.switch_sockets()) {
    if (inventory.loses_smps(near) && found.is_trunk(near))
      exclusions.avoided.insert(place_of(found, near));
  }
  const Silence silence = plan_around_silence(input, exclusions);
  plan.held_cables = silence.held_cables;
  plan.crossings = list_crossings(input.snapshot);
  return usable_cabling(found, exclusions, silence);
}

/// Leaves out the switches whose tables cannot hold the LIDs.
Result<Topology> without_small_tables(Topology topology, const Inventory& inventory,
                                      std::vector<Fault>& faults) {
  const Lid top = topology.top_lid();
  Exclusions too_small;
  for (const NodeIndex node : topology.switches()) {
    if (table_limit(inventory, node) >= top) continue;
    too_small.barred.emplace(topology.node(node).guid, 0);
    faults.push_back(
        {fmt::format(
             "{} is left out: its forwarding table ends at LID {}, too small for this fabric.",
             topology.name(node), table_limit(inventory, node)),
         "Replace that switch.", fabric::place_of(topology, {node, 0})});
    if (topology.attachment(inventory.local).node == node) return fail("{}", faults.back().line());
  }
  return too_small.barred.empty() ? std::move(topology) : usable_cabling(topology, too_small);
}

/// The LIDs that absent hosts and hidden ports may keep: no other port has them, and every managed
/// switch can route them.
std::vector<bool> spare_lids(const Topology& topology, const Inventory& inventory,
                             const std::vector<bool>& managed) {
  Lid limit = kLastUnicastLid;
  for (const NodeIndex node : topology.switches()) {
    if (managed[node]) limit = std::min(limit, table_limit(inventory, node));
  }
  std::vector<bool> is_spare(kLastUnicastLid.value + 1);
  std::fill_n(is_spare.begin() + 1, limit.value, true);
  for (const PortRef endport : topology.endports()) {
    const fabric::Port& port = topology.port(endport);
    std::fill_n(is_spare.begin() + port.lid.value, 1U << port.lmc, false);
  }
  return is_spare;
}

}  // namespace

Result<Plan> plan_ports(const PlanInput& input, const SilentCuts& cuts) {
  const Inventory& inventory = input.snapshot.inventory;
  Plan plan{.removed_keys = std::make_shared<const RemovedKeys>(
                input.keys, input.policy, input.snapshot.virtual_adapters, input.lids.known()),
            .exclusions = input.exclusions};
  find_hidden_lids(input, cuts.drops_unsure_lids, plan);
  const Topology cabling = plan_cabling(input, cuts.switches, plan);
  auto topology =
      choose_lids(cabling, input, plan.hidden).and_then([&](const std::vector<Lid>& lids) {
        return without_small_tables(cabling.with_lids(lids, input.settings.lmc), inventory,
                                    plan.faults);
      });
  if (!topology) return fail(topology);
  plan.managed = nodes_joined_to(*topology, inventory.local);

  plan.topology = std::make_shared<const Topology>(*topology);
  plan.policy =
      std::make_shared<const policy::PortPolicy>(input.policy, *plan.topology, inventory.local);

  std::vector<bool> is_spare = spare_lids(*topology, inventory, plan.managed);
  VirtualPlan virtual_ports = plan_virtual_keys(input, plan);
  VirtualLids virtual_lids = assign_virtual_lids(input, plan, virtual_ports, is_spare);
  for (const VirtualLids::Entry& each : virtual_lids.entries) {
    if (virtual_ports.host(each.host) != nullptr) is_spare[each.lid.value] = false;
  }
  for (routing::HiddenLid& each : plan.hidden) {
    std::erase_if(each.exits, [&](PortRef exit) { return !plan.managed[exit.node]; });
    if (!is_spare[each.lid.value]) each.exits.clear();
    if (!each.exits.empty()) is_spare[each.lid.value] = false;
  }
  std::erase_if(plan.hidden, [](const routing::HiddenLid& each) { return each.exits.empty(); });
  for (const VirtualLids::Entry& each : virtual_lids.entries) is_spare[each.lid.value] = false;
  plan.topology = std::make_shared<const Topology>(
      with_absent_hosts(std::move(*topology), input, std::move(is_spare)));
  follow_hosts(input, *plan.topology, virtual_ports, virtual_lids);
  virtual_ports.lids = std::make_shared<const VirtualLids>(std::move(virtual_lids));
  plan.virtual_ports = std::make_shared<const VirtualPlan>(std::move(virtual_ports));

  plan.changed = fabric::Extent(*plan.topology);
  for (const NodeIndex node : plan.topology->switches()) {
    plan.is_frozen.push_back(plan.managed[node] && !inventory.answers({node, 0}));
    for (const PortRef port : plan.topology->sockets(node)) {
      if (!plan.topology->port(port).peer && inventory.port(port).is_active() &&
          !host_behind(inventory, port))
        plan.unplanned_links.push_back(port);
    }
  }
  plan.cabling =
      plan.unplanned_links.empty()
          ? plan.topology
          : std::make_shared<const Topology>(with_abandoned_trunks(plan, input.snapshot));
  plan.whole = std::ranges::none_of(input.snapshot.topology.endports(), [&](PortRef endport) {
    return !plan.manages(endport) && inventory.answers(endport);
  });
  return plan;
}

}  // namespace weft::sm
