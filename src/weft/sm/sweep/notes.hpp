#pragma once

// What a sweep tells the log, the fault board and the record of unstable cables.

#include "weft/sm/apply/programming.hpp"
#include "weft/sm/context.hpp"
#include "weft/sm/plan/transition.hpp"
#include "weft/sm/sweep/cabling_changes.hpp"

namespace weft::sm {

void note_cabling_changes(Context& context, const CablingChanges& changes,
                          const Topology& topology);
/// Whatever stops working traffic is logged before it is written.
void explain_plan(Log& log, const Plan& plan, const Plan* previous, const Transition& transition);
/// Running ports lose their LIDs when two islands join that have each given out the same ones.
void explain_new_lids(Log& log, const Plan& plan, const Plan* previous,
                      const discover::Snapshot& snapshot);
/// Also has those nodes surveyed by the next sweep.
void note_failures(Context& context, const Failures& failures, const discover::Snapshot& snapshot);

}  // namespace weft::sm
