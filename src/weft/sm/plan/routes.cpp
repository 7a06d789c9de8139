#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/routing/lanes/router.hpp"
#include "weft/routing/repair/lost_trunks.hpp"
#include "weft/sm/plan/found_routes.hpp"
#include "weft/sm/plan/steps.hpp"
#include "weft/sm/plan/usable_cabling.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::sm {
namespace {

/// Puts `routes` in the plan if the verifier passes them.
bool offer_routes(Plan& plan, routing::Routes routes) {
  plan.proof.reset();
  if (routes.follows_order)
    plan.proof = verify::OrderProof::of(*plan.topology, routes.tables, routes.order);
  const verify::Verdict verdict =
      plan.proof ? verify::Verdict()
                 : verify::verify_routes(*plan.topology, routes.tables, routes.lanes);
  plan.verdict = summary(verdict);
  if (verdict.safe()) plan.ideal = std::make_shared<const routing::Routes>(std::move(routes));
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
  if (offer_routes(plan, std::move(repair.routes))) return true;
  plan.rejected_repair = plan.verdict;
  return false;
}

/// Whether `part` has some of the switches of `whole`, in the same sequence.
bool is_part_of(std::span<const Guid> part, std::span<const Guid> whole) {
  for (const Guid guid : whole) {
    if (!part.empty() && part.front() == guid) part = part.subspan(1);
  }
  return part.empty();
}

/// The routes from before any trunk was lost, if `topology` can go back to them: it has no trunk
/// that they lack, and the switches keep their order. With another top LID they would share no LFT
/// with the present routes, and so double the memory.
std::optional<Routing> intact_routes(const Plan& previous, const Topology& topology) {
  Routing intact = previous.intact.value_or(Routing{previous.topology, previous.ideal});
  const bool is_of_use = intact.routes->follows_order && previous.ideal->follows_order &&
                         is_part_of(previous.ideal->order, intact.routes->order) &&
                         intact.routes->tables.top_lid() == topology.top_lid() &&
                         gained_trunks(*intact.topology, topology).empty();
  return is_of_use ? std::optional(std::move(intact)) : std::nullopt;
}

/// Balancing over new trunks takes seconds on the largest subnet, and a repair must not wait for
/// that. So trunks that return get back their routes, and others are left idle at first.
bool offer_without_balancing(Plan& plan, const Plan& previous) {
  const Topology& topology = *plan.topology;
  const std::optional<Routing> intact = intact_routes(previous, topology);
  if (intact && !gained_trunks(topology, *intact->topology).empty()) plan.intact = intact;
  const std::vector<PortRef> gained = gained_trunks(*previous.topology, topology);
  if (gained.empty()) return false;
  if (intact) return offer_repair(plan, *intact->topology, *intact->routes);

  // 'weft restore' must not answer before its cable is in use, so a change of drains is not put
  // off.
  if (!previous.can_be_followed() || plan.drained != previous.drained || plan.has_frozen_switch() ||
      !plan.inlets.empty())
    return false;
  const auto narrower = std::make_shared<const Topology>(without_cables(topology, gained));
  routing::LastingGraph graph;
  auto routes = routing::mend_lost_trunks(*previous.topology, *previous.ideal, *narrower, graph);
  if (!routes || !offer_routes(plan, std::move(*routes))) return false;
  plan.routed_topology = narrower;
  return true;
}

bool offer_given_tables(Plan& plan, const Settings& settings) {
  auto tables = settings.given_tables(*plan.topology);
  const verify::Verdict verdict =
      tables ? verify::verify_routes(*plan.topology, *tables) : verify::Verdict();
  if (tables && verdict.safe())
    return offer_routes(plan, routing::adopt(*plan.topology, std::move(*tables)));
  plan.faults.push_back(
      {fmt::format("The given forwarding tables do not fit the fabric as it is: {}.",
                   tables ? summary(verdict) : tables.error().message),
       "weft's own routes are in use instead."});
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
  const ForwardingTables present = input.present.arranged_for(topology);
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
  const bool afresh = input.requests.rebalance || input.requests.leave_lanes;
  // Switches that come into sight have working routes, of which the previous plan knows nothing.
  const bool sees_more = input.previous && input.previous->inlets.size() > plan.inlets.size();
  const Plan* previous = afresh || sees_more ? nullptr : input.previous;
  plan.awaits_lanes = input.requests.leave_lanes || (previous && previous->awaits_lanes);
  plan.inherits_lanes = !plan.awaits_lanes && input.previous && input.previous->inherits_lanes;
  const fabric::LaneMap lanes = lanes_on_offer(
      input.snapshot, input.settings, plan.awaits_lanes ? 1 : input.policy->options.route_lanes);
  if (previous) {
    const std::optional<Routing>& balanced = input.requests.balanced;
    if (balanced && lanes.empty() && offer_repair(plan, *balanced->topology, *balanced->routes))
      return {};
    if (lanes.empty() && offer_without_balancing(plan, *previous)) return {};
    if (still_serve(plan, *previous->topology, *previous->ideal, lanes)) {
      plan.ideal = previous->ideal;
      plan.verdict = previous->verdict;
      plan.proof = previous->proof;
      return {};
    }
    if (offer_repair(plan, *previous->topology, *previous->ideal, lanes)) return {};
  } else if (!afresh && offer_found_routes(plan, input, lanes)) {
    return {};
  }
  if (offer_routes(plan, routing::route(*plan.topology, lanes))) return {};
  return fail("the verifier rejected the routes ({}), so they were not programmed. {}",
              plan.verdict, kReportBug);
}

}  // namespace weft::sm
