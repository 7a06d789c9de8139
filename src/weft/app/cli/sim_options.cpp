#include "weft/app/cli/commands.hpp"

namespace weft::app {

void add_sim_commands(CommandLine& /*line*/) {}

}  // namespace weft::app
