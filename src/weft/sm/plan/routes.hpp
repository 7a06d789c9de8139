#pragma once

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// The second half of a plan: its ideal routes, which are also its routes unless a switch is
/// silent.
Result<void> plan_routes(Plan& plan, const PlanInput& input);

}  // namespace weft::sm
