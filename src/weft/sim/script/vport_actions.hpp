#pragma once

// What hypervisors do.

#include "weft/sim/script/arguments.hpp"
#include "weft/sim/script/console.hpp"

namespace weft::sim {

Action vport_action(Stage& stage, Arguments& words);
Action vports_action(Stage& stage, Arguments& words);

}  // namespace weft::sim
