#pragma once

// A switch that stops answering goes on forwarding, and so do those that directed routes can reach
// only through it. Together they are a silent region. A plan keeps it in service if it safely can.

#include <set>
#include <string>
#include <vector>

#include "weft/sm/plan/plan.hpp"
#include "weft/sm/plan/usable_cabling.hpp"

namespace weft::sm {

/// See Plan::crossings.
std::vector<PortRef> list_crossings(const discover::Snapshot& snapshot);

/// Whether enough is known of the silent regions' tables. If not, they are better taken for hidden,
/// as a survey from nothing does.
bool can_plan_around_silence(const discover::Snapshot& snapshot, const TableState& tables);

/// Whether hosts send through a table that cannot be changed.
bool has_frozen_senders(const discover::Snapshot& snapshot);

/// Adds to the exclusions the regions without hosts, which are routed around.
Silence plan_around_silence(const PlanInput& input, Exclusions& exclusions);

/// Sets the plan's routes: its ideal ones, fitted to the tables that cannot be changed. Returns
/// false if that leaves a loop, or leaves switches that answer without routes to each other.
bool fit_routes_to_silence(Plan& plan, const PlanInput& input);

struct SilentCuts {
  std::set<Place> switches;
  std::vector<std::string> reasons;
  bool drops_unsure_lids = false;  // see find_hidden_lids()
};

// Each of these returns whether it has added to `cuts`.

/// The regions with a host that can still use a key which the policy has taken from it.
bool cut_off_removed_keys(const Plan& plan, const PlanInput& input, SilentCuts& cuts);
/// The hidden LIDs that are unsure, or else the largest region that is left. One switch alone is
/// never part of a loop.
bool cut_off_for_loop(const Plan& plan, const PlanInput& input, SilentCuts& cuts);

}  // namespace weft::sm
