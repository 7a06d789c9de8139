#pragma once

// The actions that give devices the ways of real ones.

#include "weft/sim/script/arguments.hpp"
#include "weft/sim/script/console.hpp"

namespace weft::sim {

Action replace_action(Stage& stage, Arguments& words);
Action firmware_action(Stage& stage, Arguments& words);
Action cable_action(Stage& stage, Arguments& words);
Action fec_action(Stage& stage, Arguments& words);
Action busy_action(Stage& stage, Arguments& words);
Action habit_action(Stage& stage, Arguments& words);
Action adaptive_action(Stage& stage, Arguments& words);

}  // namespace weft::sim
