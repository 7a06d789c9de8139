#include "weft/sm/plan.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/routing/lane_router.hpp"
#include "weft/sm/found_routes.hpp"
#include "weft/sm/link_lanes.hpp"
#include "weft/sm/usable_cabling.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::sm {
namespace {

using fabric::Inventory;
using fabric::NodeIndex;
using fabric::PortRef;
using fabric::Topology;

/// The highest LID that a switch can route.
Lid table_limit(const Inventory& inventory, NodeIndex node) {
  const std::size_t entries = inventory.nodes[node].switch_info->linear_fdb_cap();
  return Lid(std::clamp<std::size_t>(entries, 1, kLastUnicastLid.value + 1) - 1);
}

/// Numbers the ports within the smallest table that can hold them all. A switch with a smaller
/// one must not cost a running port its LID.
Result<std::vector<Lid>> choose_lids(const Topology& topology, const PlanInput& input) {
  const Inventory& inventory = input.snapshot.inventory;
  fabric::LidRules rules{.host_lmc = input.settings.lmc, .is_running = [&](PortRef endport) {
                           return inventory.carries_traffic(endport);
                         }};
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
    lids = assign_lids(topology, input.known_lids, rules);
    if (lids) return lids;
  }
  if (rules.limit == kLastUnicastLid) return lids;
  return fail("the fabric has {} to address, but no switch's forwarding table holds more than {}.",
              count_of(topology.endports().size(), "port"), count_of(rules.limit.value, "LID"));
}

bool has_host(const Topology& topology, NodeIndex node) {
  return std::ranges::any_of(topology.ports(node), [&](const fabric::Port& port) {
    return port.peer && topology.node(port.peer.node).is_host();
  });
}

/// The cables to use, with LIDs.
Result<Topology> plan_topology(const PlanInput& input, std::vector<fabric::Fault>& faults) {
  const auto& [found, inventory, found_faults] = input.snapshot;
  Exclusions exclusions = input.exclusions;
  // A silent switch may well still forward, so its hosts keep their routes while they can.
  for (const NodeIndex node : found.switches()) {
    if (inventory.answers({node, 0})) continue;
    const Guid guid = found.node(node).guid;
    if (!has_host(found, node)) exclusions.avoided.emplace(guid, 0);
    if (!input.present.of(guid).is_wholly_known()) exclusions.barred.emplace(guid, 0);
  }
  Topology topology = usable_cabling(found, exclusions);
  const auto lids = choose_lids(topology, input);
  if (!lids) return fail(lids);
  topology = topology.with_lids(*lids, input.settings.lmc);

  const Lid top = topology.top_lid();
  Exclusions too_small;
  for (const NodeIndex node : topology.switches()) {
    if (table_limit(inventory, node) >= top) continue;
    too_small.barred.emplace(topology.node(node).guid, 0);
    faults.push_back(
        {fmt::format(
             "{} is left out: its forwarding table ends at LID {}, too small for this fabric. "
             "Replace that switch.",
             topology.name(node), table_limit(inventory, node)),
         fabric::place_of(topology, {node, 0})});
    if (topology.attachment(inventory.local).node == node) return fail("{}", faults.back().text);
  }
  return too_small.barred.empty() ? std::move(topology) : usable_cabling(topology, too_small);
}

/// Puts `routes` in the plan if the verifier passes them.
bool offer_routes(Plan& plan, routing::Routes routes) {
  const verify::Verdict verdict =
      verify::verify_routes(*plan.topology, routes.tables, routes.lanes);
  plan.verdict = summary(verdict);
  if (verdict.safe()) plan.routes = std::make_shared<const routing::Routes>(std::move(routes));
  return verdict.safe();
}

bool still_serve(const Plan& plan, const Topology& previous, const routing::Routes& routes,
                 const fabric::LaneMap& lanes) {
  return same_routing_problem(previous, *plan.topology) &&
         (routes.lanes.empty() || routes.lanes == lanes);
}

bool offer_repair(Plan& plan, const Topology& previous, const routing::Routes& routes,
                  const fabric::LaneMap& lanes = {}) {
  if (still_serve(plan, previous, routes, lanes)) return offer_routes(plan, routes);
  routing::Repair repair = routing::reroute(previous, routes, *plan.topology, lanes);
  plan.reordered = repair.order_changed;
  return offer_routes(plan, std::move(repair.routes));
}

bool offer_given_tables(Plan& plan, const Settings& settings) {
  auto tables = settings.given_tables(*plan.topology);
  const verify::Verdict verdict =
      tables ? verify::verify_routes(*plan.topology, *tables) : verify::Verdict();
  if (tables && verdict.safe())
    return offer_routes(plan, routing::adopt(*plan.topology, std::move(*tables)));
  plan.faults.push_back(
      {fmt::format("The given forwarding tables do not fit the fabric as it is: {}. weft's own "
                   "routes are in use instead.",
                   tables ? summary(verdict) : tables.error().message)});
  return false;
}

/// Starts from the tables that are in the switches.
bool offer_found_routes(Plan& plan, const PlanInput& input, const fabric::LaneMap& lanes) {
  const Topology& topology = *plan.topology;
  const Inventory& inventory = input.snapshot.inventory;
  if (const auto found = find_working_routes(topology, inventory, input.present)) {
    if (!lanes.empty()) {
      routing::Routes fresh = routing::route(topology, lanes);
      if (!fresh.lanes.empty()) return offer_routes(plan, std::move(fresh));
    }
    return offer_repair(plan, found->topology, found->routes);
  }
  if (lanes.empty()) {
    const auto is_running = [&](NodeIndex node) { return !inventory.is_idle(node); };
    plan.awaits_lanes =
        input.policy->options.qos && std::ranges::any_of(topology.switches(), is_running);
    return false;
  }
  const fabric::ForwardingTables present = input.present.arranged_for(topology);
  const verify::Verdict verdict = verify::verify_routes(topology, present, lanes);
  if (verdict.any_credit_loop) {
    plan.awaits_lanes = true;
    return offer_routes(plan, routing::route(topology));
  }
  if (verdict.lanes == 1) return false;
  plan.inherits_lanes = true;
  auto mended = routing::mend_on_lanes(topology, present, lanes);
  return mended && offer_routes(plan, std::move(*mended));
}

}  // namespace

Result<void> plan_routes(Plan& plan, const PlanInput& input) {
  if (input.settings.given_tables && offer_given_tables(plan, input.settings)) return {};
  const bool afresh = input.afresh || input.must_leave_lanes;
  const Plan* previous = afresh ? nullptr : input.previous;
  plan.awaits_lanes = input.must_leave_lanes || (previous && previous->awaits_lanes);
  plan.inherits_lanes = !plan.awaits_lanes && input.previous && input.previous->inherits_lanes;
  const fabric::LaneMap lanes = lanes_on_offer(
      input.snapshot, input.settings, plan.awaits_lanes ? 1 : input.policy->options.route_lanes);
  if (previous) {
    if (still_serve(plan, *previous->topology, *previous->routes, lanes)) {
      plan.routes = previous->routes;
      plan.verdict = previous->verdict;
      return {};
    }
    if (offer_repair(plan, *previous->topology, *previous->routes, lanes)) return {};
  } else if (!afresh && offer_found_routes(plan, input, lanes)) {
    return {};
  }
  if (offer_routes(plan, routing::route(*plan.topology, lanes))) return {};
  return fail(
      "the verifier rejected the routes ({}), so they were not programmed. This is a bug "
      "in weft: please report it with the output of ibnetdiscover.",
      plan.verdict);
}

bool Plan::manages(PortRef endport) const {
  return managed[endport.node] && (endport.number == 0 || topology->port(endport).peer);
}

bool Plan::manages(const Place& endport) const {
  const auto node = topology->find(endport.first);
  return node && endport.second <= topology->node(*node).port_count &&
         manages(PortRef{*node, endport.second});
}

Result<Plan> plan_ports(const PlanInput& input) {
  Plan plan;
  auto topology = plan_topology(input, plan.faults);
  if (!topology) return fail(topology);
  plan.topology = std::make_shared<const Topology>(std::move(*topology));

  const Inventory& inventory = input.snapshot.inventory;
  plan.policy =
      std::make_shared<const policy::PortPolicy>(input.policy, *plan.topology, inventory.local);
  plan.managed = nodes_joined_to(*plan.topology, inventory.local);
  plan.whole = std::ranges::none_of(input.snapshot.topology.endports(), [&](PortRef endport) {
    return !plan.manages(endport) && inventory.answers(endport);
  });
  return plan;
}

Result<Plan> make_plan(const PlanInput& input) {
  return plan_ports(input).and_then(
      [&](Plan plan) { return plan_routes(plan, input).map([&] { return std::move(plan); }); });
}

}  // namespace weft::sm
