#pragma once

#include <string>
#include <vector>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// Where the ports, as they are now, fall short of the plan's policy. One line for each kind.
std::vector<Fault> policy_faults(const Plan& plan, const Inventory& inventory,
                                 const fabric::Extent& extent);

/// A warning if tenants sit on switches that are not built to enforce partitions, or else nothing.
std::string enforcement_gap(const Plan& plan, const Inventory& inventory);

/// One for each kind of optional setting that devices have refused. None if the plan has followed a
/// delta that touched no such device.
std::optional<std::vector<Fault>> describe_refusals(const Plan& plan, const Inventory& inventory);

}  // namespace weft::sm
