#pragma once

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// Fills in the plan's inlets and hidden LIDs: what the switches that answer still send to nodes
/// that have been silent since before this manager began.
///
/// A packet that enters a silent switch may come out again, by a turn that nobody can see. Such
/// routes are safe as long as no others are added; `drops_unsure` gives them up instead.
void find_hidden_lids(const PlanInput& input, bool drops_unsure, Plan& plan);

}  // namespace weft::sm
