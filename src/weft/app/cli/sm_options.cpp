#include "weft/app/cli/commands.hpp"

namespace weft::app {

void add_sm_command(CommandLine& /*line*/) {}

}  // namespace weft::app
