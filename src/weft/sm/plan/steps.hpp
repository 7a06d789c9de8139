#pragma once

// The steps of make_plan(), each in the file that its comment names.

#include <optional>

#include "weft/sm/plan/hidden_regions.hpp"
#include "weft/sm/plan/silent_regions.hpp"

namespace weft::sm {

/// follow.cpp: the previous plan, changed at a cost in proportion to the change. It declines unless
/// trunks have been lost or drained, or partitions have changed, and nothing else has happened.
std::optional<Plan> follow_previous_plan(const PlanInput& input);

/// ports.cpp: the first half of a plan, which is the cables to use, the LIDs and the keys.
Result<Plan> plan_ports(const PlanInput& input, const SilentCuts& cuts);

/// hidden_lids.cpp: fills in the plan's inlets and hidden LIDs, which are what the switches that
/// answer still send to nodes that have been silent since before this manager began.
///
/// A packet that enters a silent switch may come out again, by a turn that nobody can see. Such
/// routes are safe as long as no others are added; `drops_unsure` gives them up instead.
void find_hidden_lids(const PlanInput& input, bool drops_unsure, Plan& plan);

/// hidden_keys.cpp: takes out of the plan the inlets beyond which a port may hold a key that the
/// policy does not give it. Their links are then taken down.
void cut_inlets_to_removed_keys(const PlanInput& input, const HiddenRegions& hidden, Plan& plan);

/// absent_hosts.cpp: `topology` with the hosts that are down and keep their routes, so that a
/// reboot writes no table. They are those of the previous plan, or without one those that the
/// tables show. A host is dropped once its socket has another cable, or its LIDs are not spare.
Topology with_absent_hosts(Topology topology, const PlanInput& input, std::vector<bool> is_spare);

/// virtual_keys.cpp: all but the LIDs. The plan must have its topology and its policy.
VirtualPlan plan_virtual_keys(const PlanInput& input, const Plan& plan);

// virtual_lids.cpp

/// Adds those that virtual ports have or are known by, which physical ports take last.
void list_virtual_lids(const PlanInput& input, std::vector<Lid>& lids);
/// From among those that physical ports have left. Their hosts' LIDs are for follow_hosts() to add.
VirtualLids assign_virtual_lids(const PlanInput& input, const Plan& plan, const VirtualPlan& ports,
                                const std::vector<bool>& is_spare);
void follow_hosts(const PlanInput& input, const Topology& topology, const VirtualPlan& ports,
                  VirtualLids& lids);
/// Whether the LIDs of `before` will do for `after`.
bool keeps_virtual_lids(const VirtualPlan& before, const VirtualPlan& after);

/// virtual_routes.cpp: sets what is written. Each switch sends a virtual port's LID the way of its
/// physical port's, so these routes are as safe as those.
void copy_routes_for_virtual_lids(Plan& plan, const PlanInput& input);

/// routes.cpp: the second half of a plan. These are its ideal routes, which are also its routes
/// unless a switch is silent.
Result<void> plan_routes(Plan& plan, const PlanInput& input);

/// link_lanes.cpp: the map for as many lanes, up to `wanted`, as each link will have once it runs;
/// for one lane, the empty map. It covers all cables that were found, as old routes may still use
/// those that a plan does without.
fabric::LaneMap lanes_on_offer(const discover::Snapshot& snapshot, const Settings& settings,
                               unsigned wanted);

/// lost_routes.cpp: the LIDs of hosts behind silent switches, hidden ones included, that some host
/// reaches under `present` and not under `wanted`. A table that is not known is taken to deliver.
std::vector<Lid> find_lost_lids(const Plan& plan, const PlanInput& input,
                                const ForwardingTables& present, const ForwardingTables& wanted);

}  // namespace weft::sm
