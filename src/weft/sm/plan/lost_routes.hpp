#pragma once

#include <vector>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// The LIDs of hosts behind silent switches, hidden ones included, that some host can reach under
/// `present` and cannot under `wanted`. A table that is not known is taken to deliver.
std::vector<Lid> find_lost_lids(const Plan& plan, const PlanInput& input,
                                const ForwardingTables& present, const ForwardingTables& wanted);

}  // namespace weft::sm
