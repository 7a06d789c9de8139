#pragma once

#include <vector>

#include "weft/policy/key_table.hpp"
#include "weft/sm/apply/programming.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {

/// The stages of one sweep that put the policy into the ports: P_Key tables, their enforcement,
/// and QoS. They run after the links have their lanes, and before any is activated.
///
/// Keys are removed everywhere before any is added, so two ports can at no time talk unless the
/// old policy or the new one lets them.
std::vector<Stage> partition_stages();

/// How those stages change the table of a port, which must be known.
policy::KeyTableChange plan_key_change(const Inventory& inventory, PortRef ref,
                                       const KeyHolder& holder);

}  // namespace weft::sm
