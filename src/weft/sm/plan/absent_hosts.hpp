#pragma once

#include <vector>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// `topology` with the hosts that are down and keep their routes, so that a reboot writes no table.
/// They are those of the previous plan, or without one those that the tables show. A host is
/// dropped once its socket has another cable, or its LIDs are not in `is_spare`.
Topology with_absent_hosts(Topology topology, const PlanInput& input, std::vector<bool> is_spare);

}  // namespace weft::sm
