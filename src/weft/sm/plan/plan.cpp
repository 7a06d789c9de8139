#include "weft/sm/plan/plan.hpp"

#include <algorithm>
#include <cassert>

#include "weft/base/parallel.hpp"
#include "weft/sm/plan/silent_regions.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {

bool Plan::can_be_followed() const {
  return proof && routes == ideal && faults.empty() && cuts.empty() && inlets.empty() &&
         !awaits_lanes && !inherits_lanes && !has_frozen_switch() && whole &&
         std::ranges::all_of(topology->switches(),
                             [&](NodeIndex node) -> bool { return managed[node]; });
}

bool Plan::has_frozen_switch() const { return std::ranges::count(is_frozen, true) != 0; }

bool Plan::manages(PortRef endport) const {
  return managed[endport.node] && (endport.number == 0 || topology->port(endport).peer);
}

bool Plan::manages(const Place& endport) const {
  const PortRef ref = topology->find(endport);
  return ref && manages(ref);
}

bool Plan::has_unsure_lids() const {
  return !std::ranges::all_of(hidden, &routing::HiddenLid::can_mend);
}

bool Plan::is_held(const Place& part) const {
  const auto is_of_part = [&](const Place& end) {
    return end == part || Place(end.first, 0) == part;
  };
  return postponed.contains(part) || std::ranges::any_of(held_cables, is_of_part) ||
         std::ranges::any_of(
             inlets, [&](PortRef inlet) { return is_of_part(fabric::place_of(*topology, inlet)); });
}

// Plans again and again, each time with one more silent region cut off, until the plan is safe.
Result<Plan> make_plan(const PlanInput& input, const std::function<void(const Plan&)>& on_lids) {
  if (std::optional<Plan> plan = follow_previous_plan(input)) {
    copy_routes_for_virtual_lids(*plan, input);
    if (input.settings.on_followed) input.settings.on_followed(input, *plan);
    if (on_lids) on_lids(*plan);
    return std::move(*plan);
  }
  for (SilentCuts cuts;;) {
    Result<Plan> plan = plan_ports(input, cuts);
    if (!plan) return plan;
    if (cut_off_removed_keys(*plan, input, cuts)) continue;

    Result<void> routed;
    parallel_for(2, [&](std::size_t job, std::size_t /*worker*/) {
      if (job == 0) routed = plan_routes(*plan, input);
      if (job == 1 && on_lids) on_lids(*plan);
      if (job == 1 && input.cache) {
        input.cache->of_topology.of(*plan->topology);
        input.cache->of_cabling.of(*plan->cabling);
      }
    });
    if (!routed) return fail(routed);
    if (fit_routes_to_silence(*plan, input)) {
      assert(std::ranges::is_sorted(plan->inlets) && std::ranges::is_sorted(plan->unplanned_links));
      assert(plan->inlets.empty() || plan->routes->lanes.empty());
      copy_routes_for_virtual_lids(*plan, input);
      plan->cuts.insert(plan->cuts.end(), cuts.reasons.begin(), cuts.reasons.end());
      return plan;
    }
    if (!cut_off_for_loop(*plan, input, cuts)) {
      return fail("no safe routes were found beside the nodes that do not answer. {}", kReportBug);
    }
  }
}

}  // namespace weft::sm
