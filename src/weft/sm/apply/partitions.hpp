#pragma once

#include <vector>

#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// The stages of one sweep that put the policy into the ports: P_Key tables, their enforcement,
/// and QoS. They run after the links have their lanes, and before any is activated.
///
/// Keys are removed everywhere before any is added, so two ports can at no time talk unless the
/// old policy or the new one lets them.
std::vector<Stage> partition_stages();

}  // namespace weft::sm
