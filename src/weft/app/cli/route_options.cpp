#include "weft/app/cli/commands.hpp"

namespace weft::app {

void add_route_and_check_commands(CommandLine& /*line*/) {}

}  // namespace weft::app
