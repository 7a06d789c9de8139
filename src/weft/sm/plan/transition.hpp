#pragma once

#include <set>
#include <vector>

#include "weft/routing/write_schedule.hpp"
#include "weft/sm/apply/table_state.hpp"
#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// How the running switches get from the tables that they hold to those of a plan, with no
/// forwarding loop and no credit loop on the way. Two safe sets of tables can have both while
/// they are half written.
struct Transition {
  /// Clears the old entries of which nobody can say where they lead: those into trunks that are
  /// about to be activated, and those into switches that cannot be managed.
  std::vector<routing::BlockWrite> before_activation;
  /// Those of them that lead over a running link, and may have been working.
  std::size_t diverted_entries = 0;
  std::set<Lid> diverted_lids;
  routing::WriteSchedule schedule;
  /// Whether the schedule's first step, which then only pauses entries, also comes before new
  /// trunks are activated. Old routes over several lanes were never verified with packets from
  /// those.
  bool pauses_first = false;

  std::size_t paused_entries() const { return diverted_entries + schedule.paused_entries; }
};

/// A pure function.
Transition plan_transition(const Plan& plan, const discover::Snapshot& snapshot,
                           const TableState& tables, const Plan* previous = nullptr,
                           PlanCache* cache = nullptr);

}  // namespace weft::sm
