#pragma once

#include <map>
#include <vector>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// The inlets by which each LID that is not in sight leaves it.
using Exits = std::map<Lid, std::vector<PortRef>>;

/// Takes out of the plan the inlets beyond which a port may hold a key that the policy does not
/// give it. Their links are then taken down.
void cut_inlets_to_removed_keys(const PlanInput& input, const Exits& exits, Plan& plan);

}  // namespace weft::sm
