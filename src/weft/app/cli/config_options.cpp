#include "weft/app/cli/commands.hpp"

namespace weft::app {

void add_config_commands(CommandLine& /*line*/) {}

}  // namespace weft::app
