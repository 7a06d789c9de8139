#pragma once

#include "weft/app/cli/commands.hpp"
#include "weft/app/config/policy_flags.hpp"

namespace weft::app {

/// -P, -Q and -Y, and the file of options under `names`.
void add_policy_file_options(CLI::App& command, PolicyFlags& flags,
                             const std::string& names = "-F,--config");

/// -l, -U, --subnet_prefix and --maxsmps.
void add_subnet_options(CLI::App& command, PolicyFlags& flags);

}  // namespace weft::app
