#pragma once

#include <set>

#include "weft/sm/plan/silent_regions.hpp"

namespace weft::sm {

/// The first half of a plan: the cables to use, the LIDs and the keys. It does without the silent
/// switches in `cut_off`.
Result<Plan> plan_ports(const PlanInput& input, const SilentCuts& cuts);

}  // namespace weft::sm
