#pragma once

#include <vector>

#include "weft/sm/programming.hpp"

namespace weft::sm {

/// The stages that write P_Key tables. They run before any link is armed.
std::vector<Stage> partition_stages();

}  // namespace weft::sm
