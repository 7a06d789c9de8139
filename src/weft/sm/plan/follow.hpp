#pragma once

#include <optional>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// The previous plan, changed at a cost in proportion to the change. It declines unless trunks have
/// been lost or drained, or partitions have changed, and nothing else has happened.
std::optional<Plan> follow_previous_plan(const PlanInput& input);

}  // namespace weft::sm
