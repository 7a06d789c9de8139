#include "weft/app/cli/commands.hpp"

namespace weft::app {

void add_query_command(CommandLine& /*line*/) {}

}  // namespace weft::app
