#pragma once

#include "weft/app/cli/commands.hpp"
#include "weft/app/connection.hpp"

namespace weft::app {

/// Takes -g, --guid, --device, --port, --sim, --node, --loss, --seed and --capture.
void add_connection_options(CLI::App& command, ConnectionOptions& options);

}  // namespace weft::app
