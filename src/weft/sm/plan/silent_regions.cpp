#include "weft/sm/plan/silent_regions.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/plan/steps.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/verify/around_frozen.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::sm {
namespace {

struct Region {
  std::vector<NodeIndex> switches;
  std::vector<PortRef> hosts;
  std::vector<PortRef> trunks;  // the ends in the region
  std::vector<PortRef> inlets;

  bool serves_hosts() const { return !hosts.empty() || !inlets.empty(); }
};

std::vector<Region> find_regions(const discover::Snapshot& snapshot) {
  const Topology& topology = snapshot.topology;
  std::vector<Region> regions;
  std::vector<bool> is_listed(topology.nodes().size());
  const auto add = [&](NodeIndex node, Region& region) {
    if (is_listed[node] || snapshot.inventory.answers({node, 0})) return;
    is_listed[node] = true;
    region.switches.push_back(node);
  };
  for (const NodeIndex first : topology.switches()) {
    Region region;
    add(first, region);
    for (std::size_t next = 0; next < region.switches.size(); ++next) {
      for (const PortRef near : topology.sockets(region.switches[next])) {
        const PortRef far = topology.port(near).peer;
        if (snapshot.inventory.leads_out_of_sight(near)) region.inlets.push_back(near);
        if (far && topology.node(far.node).is_host()) region.hosts.push_back(far);
        if (!topology.is_trunk(near)) continue;
        region.trunks.push_back(near);
        add(far.node, region);
      }
    }
    if (!region.switches.empty()) regions.push_back(std::move(region));
  }
  return regions;
}

bool was_in_use(const Plan* previous, const Place& cable) {
  if (previous == nullptr) return true;
  const PortRef end = previous->topology->find(cable);
  return end && previous->topology->port(end).peer;
}

/// Whether what enters each frozen switch can be followed: its table is known, and all its running
/// cables are in the plan.
bool can_pass_through(const Plan& plan, const PlanInput& input) {
  const Topology& found = input.snapshot.topology;
  return std::ranges::all_of(found.switches(), [&](NodeIndex node) {
    if (!plan.is_frozen[found.node(node).switch_index]) return true;
    return input.present.of(found.node(node).guid).is_wholly_known() &&
           std::ranges::equal(found.ports(node), plan.topology->ports(node), {},
                              &fabric::Port::peer, &fabric::Port::peer);
  });
}

/// Whether the links of the frozen switches go up and down as before. Their multicast tables are
/// frozen too, and fit no other order but one that has them last.
bool keeps_directions(const Plan& plan, const Plan* previous) {
  if (previous == nullptr) return true;
  const auto ranks_in = [](const routing::Routes& routes) {
    tsl::robin_map<Guid, std::size_t> ranks;
    for (const Guid guid : routes.order) ranks.emplace(guid, ranks.size());
    return ranks;
  };
  auto before = ranks_in(*previous->routes);
  auto now = ranks_in(*plan.ideal);
  const Topology& topology = *plan.topology;
  return std::ranges::all_of(topology.switch_sockets(), [&](PortRef end) {
    if (!plan.is_frozen[topology.node(end.node).switch_index] || !topology.is_trunk(end))
      return true;
    const Guid near = topology.node(end.node).guid;
    const Guid far = topology.node(topology.port(end).peer.node).guid;
    return (before[near] < before[far]) == (now[near] < now[far]);
  });
}

routing::Frozen without_crossings(const Plan& plan, routing::Frozen frozen) {
  for (const PortRef exit : plan.crossings) {
    std::ranges::replace(frozen.present.mutable_row(plan.topology->node(exit.node).switch_index),
                         exit.number, fabric::kNoRoute);
  }
  return frozen;
}

void note_lost_lids(Plan& plan, const std::vector<Lid>& lost) {
  plan.lost_lids = lost;
  if (lost.empty()) return;
  plan.cuts.push_back(
      fmt::format("Cutting off {} from some hosts, such as LID {}: no safe route leads there "
                  "through the switches that do not answer. They return when those answer.",
                  count_of(lost.size(), "LID"), lost.front()));
}

bool has_same_silence(const Plan& plan, const Plan& previous) {
  const auto same = [](const routing::HiddenLid& a, const routing::HiddenLid& b) {
    return a.lid == b.lid && a.exits == b.exits;
  };
  return plan.is_frozen == previous.is_frozen && plan.inlets == previous.inlets &&
         std::ranges::equal(plan.hidden, previous.hidden, same);
}

void cut_off(const Region& region, const Topology& topology, std::string_view why,
             SilentCuts& cuts) {
  for (const NodeIndex node : region.switches) cuts.switches.emplace(topology.node(node).guid, 0);
  cuts.reasons.push_back(fmt::format(
      "Cutting off {} with {}: it does not answer, and {}. It returns when it answers.",
      topology.name(region.switches.front()), count_of(region.hosts.size(), "host port"), why));
}

/// Whether `wanted` sends any LID over a link between switches on which `present` does not.
bool adds_hops(const Plan& plan, const ForwardingTables& present, const ForwardingTables& wanted) {
  const Topology& topology = *plan.topology;
  return std::ranges::any_of(topology.switches(), [&](NodeIndex node) {
    const SwitchIndex index = topology.node(node).switch_index;
    for (std::size_t lid = 1; plan.managed[node] && lid <= wanted.top_lid().value; ++lid) {
      const PortRef exit{node, wanted.output_port(index, Lid(lid))};
      if (exit.number == fabric::kNoRoute || exit.number == present.output_port(index, Lid(lid)))
        continue;
      const PortRef far = topology.port(exit).peer;
      if (far ? topology.node(far.node).is_switch() : std::ranges::binary_search(plan.inlets, exit))
        return true;
    }
    return false;
  });
}

bool is_in_service(const Region& region, const Plan& plan) {
  return std::ranges::any_of(region.switches,
                             [&](NodeIndex node) -> bool { return plan.managed[node]; });
}

}  // namespace

std::vector<PortRef> list_crossings(const discover::Snapshot& snapshot) {
  const Topology& found = snapshot.topology;
  const Inventory& inventory = snapshot.inventory;
  const auto is_at_border = [&](NodeIndex node) {
    return std::ranges::any_of(found.sockets(node), [&](PortRef near) {
      const PortRef far = found.port(near).peer;
      return far ? found.is_trunk(near) && inventory.answers(far) && inventory.port(far).is_active()
                 : inventory.leads_out_of_sight(near);
    });
  };
  std::vector<PortRef> crossings;
  for (const Region& region : find_regions(snapshot)) {
    if (std::ranges::count_if(region.switches, is_at_border) < 2) continue;
    std::ranges::copy_if(region.trunks, std::back_inserter(crossings), [&](PortRef end) {
      return !inventory.answers(found.port(end).peer) && is_at_border(found.port(end).peer.node);
    });
  }
  std::ranges::sort(crossings);
  return crossings;
}

bool can_plan_around_silence(const discover::Snapshot& snapshot, const TableState& tables) {
  // A standby that the silence hides from this manager takes over the switches that answer it.
  const auto may_take_over = [&](PortRef endport) {
    const PortRef first_switch{snapshot.topology.attachment(endport).node, 0};
    return snapshot.inventory.port(endport).info.has(wire::capability::kIsSm) &&
           snapshot.inventory.port(first_switch).own_trouble == fabric::Trouble::none;
  };
  return std::ranges::all_of(find_regions(snapshot), [&](const Region& region) {
    if (std::ranges::any_of(region.hosts, may_take_over)) return false;
    return std::ranges::all_of(region.switches, [&](NodeIndex node) {
      if (may_take_over({node, 0})) return false;
      const SwitchTable& table = tables.of(snapshot.topology.node(node).guid);
      return snapshot.inventory.is_idle(node) || table.is_wholly_known() ||
             (region.switches.size() == 1 && table.is_known_but_for_writes());
    });
  });
}

bool has_frozen_senders(const discover::Snapshot& snapshot) {
  return std::ranges::any_of(find_regions(snapshot), &Region::serves_hosts);
}

Silence plan_around_silence(const PlanInput& input, Exclusions& exclusions) {
  const Topology& found = input.snapshot.topology;
  const Inventory& inventory = input.snapshot.inventory;
  Silence silence;
  for (const Region& region : find_regions(input.snapshot)) {
    for (const NodeIndex node : region.switches) {
      silence.switches.insert(node);
      if (!region.serves_hosts()) exclusions.avoided.emplace(found.node(node).guid, 0);
    }
    for (const PortRef end : region.trunks) {
      const Place cable = fabric::place_of(found, end);
      const PortRef far = found.port(end).peer;
      if (inventory.answers(far) && !inventory.port(far).is_active()) {
        exclusions.barred.insert(cable);  // a link to a silent switch cannot be activated
      } else if (!inventory.port(end).is_active() || !inventory.port(far).is_active()) {
        // A silent end may have become Active unseen, so the cable still counts in the search for
        // loops.
        exclusions.avoided.insert(cable);
      } else if (region.serves_hosts() && was_in_use(input.previous, cable)) {
        silence.held_cables.insert({cable, fabric::place_of(found, far)});
      }
    }
  }
  return silence;
}

bool fit_routes_to_silence(Plan& plan, const PlanInput& input) {
  plan.routes = plan.ideal;
  // A packet from an inlet gets the VL that was once set for that input. Routes over several lanes
  // were not verified with it, so they give way to routes on one.
  const bool fits_inlets = plan.ideal->lanes.empty() || plan.inlets.empty();
  if (fits_inlets && plan.hidden.empty() && !plan.has_frozen_switch()) return true;
  const Topology& topology = *plan.topology;
  const routing::Frozen frozen{
      plan.is_frozen, plan.hidden,
      input.present.arranged_for(topology, plan.hidden.empty() ? Lid() : plan.hidden.back().lid)};
  const bool is_passable = can_pass_through(plan, input) && keeps_directions(plan, input.previous);
  if (input.previous && plan.ideal == input.previous->ideal &&
      has_same_silence(plan, *input.previous) &&
      routing::overlay_frozen(*input.previous->routes, frozen).tables ==
          input.previous->routes->tables) {
    plan.routes = input.previous->routes;
    plan.breaks_order = input.previous->breaks_order;
    note_lost_lids(plan, input.previous->lost_lids);
    return true;
  }

  std::optional<std::vector<Lid>> lost;
  // Takes the routes if they are safe, and the best so far. Returns whether it has.
  const auto offer = [&](routing::FittedRoutes fitted) {
    routing::Routes& routes = fitted.routes;
    if (plan.has_unsure_lids() && adds_hops(plan, frozen.present, routes.tables)) return false;
    const bool is_safe = routes.lanes.empty() ? verify::is_safe_around_frozen(
                                                    *plan.cabling, routes.tables, plan.is_frozen)
                                              : fits_inlets && routes.tables == plan.ideal->tables;
    if (!is_safe) return false;
    std::vector<Lid> lids = find_lost_lids(plan, input, frozen.present, routes.tables);
    if (lost && lost->size() <= lids.size()) return false;
    lost = std::move(lids);
    plan.breaks_order = !fitted.keeps_order || !plan.crossings.empty();
    plan.routes = std::make_shared<const routing::Routes>(std::move(routes));
    return true;
  };

  const routing::Frozen usable = without_crossings(plan, frozen);
  const auto fit = [&](const routing::Routes& ideal) {
    routing::FittedRoutes fitted = routing::fit_to_frozen(topology, ideal, usable);
    fitted.routes = routing::overlay_frozen(fitted.routes, {frozen.is_frozen, {}, frozen.present});
    return fitted;
  };

  // First with as little change as can be: in the order that there is, or in none.
  if (is_passable && !plan.ideal->follows_order)
    offer({routing::overlay_frozen(*plan.ideal, frozen)});
  if (is_passable && plan.ideal->follows_order) {
    routing::FittedRoutes fitted = fit(*plan.ideal);
    if (fitted.keeps_order) offer(std::move(fitted));
  }
  if (lost && lost->empty()) return true;
  const auto reordered = std::make_shared<const routing::Routes>(
      routing::put_frozen_last(topology, *plan.ideal, frozen));
  // Routes on lanes come back once all switches answer. Others are spared a second change of order.
  if (offer(fit(*reordered)) && plan.ideal->lanes.empty() &&
      verify::verify_routes(topology, reordered->tables).safe()) {
    plan.ideal = reordered;
    plan.proof.reset();
  }
  if (lost) note_lost_lids(plan, *lost);
  return lost.has_value();
}

bool cut_off_removed_keys(const Plan& plan, const PlanInput& input, SilentCuts& cuts) {
  const std::vector<Region> regions = find_regions(input.snapshot);
  if (regions.empty()) return false;
  const Topology& topology = *plan.topology;
  const Inventory& inventory = input.snapshot.inventory;

  const auto holds_removed_key = [&](PortRef host) {
    const VirtualPlan::Host* shared = plan.virtual_ports->host(topology.port(host).guid);
    return plan.manages(host) &&
           (!stale_keys(plan, inventory, host).empty() ||
            (shared != nullptr && !stale_virtual_keys(plan, inventory, *shared->adapter).empty()));
  };
  const std::size_t before = cuts.reasons.size();
  for (const Region& region : regions) {
    const auto host = std::ranges::find_if(region.hosts, holds_removed_key);
    const auto is_kept = [&](PortRef inlet) {
      return std::ranges::binary_search(plan.inlets, inlet);
    };
    const bool keeps_inlets = std::ranges::all_of(region.inlets, is_kept);
    if ((host == region.hosts.end() && keeps_inlets) || !is_in_service(region, plan)) continue;
    cut_off(region, topology,
            fmt::format("{} must lose a P_Key",
                        host == region.hosts.end() ? "a port beyond it" : topology.name(*host)),
            cuts);
  }
  return cuts.reasons.size() != before;
}

bool cut_off_for_loop(const Plan& plan, const PlanInput& input, SilentCuts& cuts) {
  if (plan.has_unsure_lids()) return cuts.drops_unsure_lids = true;
  std::vector<Region> regions = find_regions(input.snapshot);
  std::erase_if(regions, [&](const Region& region) { return !is_in_service(region, plan); });
  if (regions.empty()) return false;
  cut_off(*std::ranges::max_element(regions, {},
                                    [](const Region& each) { return each.switches.size(); }),
          *plan.topology, "its table would make a loop with any new routes", cuts);
  return true;
}

}  // namespace weft::sm
