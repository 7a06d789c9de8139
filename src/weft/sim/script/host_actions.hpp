#pragma once

// The actions on what runs on a host: its driver, and its applications.

#include "weft/sim/script/arguments.hpp"
#include "weft/sim/script/console.hpp"

namespace weft::sim {

Action reload_driver_action(Stage& stage, Arguments& words);
Action devices_action(Stage& stage, Arguments& words);
Action traffic_action(Stage& stage, Arguments& words);

}  // namespace weft::sim
