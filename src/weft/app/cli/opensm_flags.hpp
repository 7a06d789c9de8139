#pragma once

#include "weft/app/cli/commands.hpp"

namespace weft::app {

/// Each flag of OpenSM that stands for an option of opensm.conf, unless `command` has it already.
void add_opensm_flags(CLI::App& command, PolicyFlags& flags);

}  // namespace weft::app
