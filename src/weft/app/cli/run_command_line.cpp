#include "weft/app/cli/run_command_line.hpp"

#include <fmt/core.h>

#include "weft/app/cli/commands.hpp"

namespace weft::app {

int run_command_line(int argc, char** argv) {
  CLI::App program("The InfiniBand management plane: monitor, subnet manager, checker, simulator.",
                   "weft");
  program.set_version_flag("--version", "weft " WEFT_VERSION);
  program.require_subcommand(1);
  program.footer(
      "Run 'weft COMMAND --help' for its options and examples.\n"
      "Exit status: 0 fine, 1 the fabric has a fault, 2 bad usage or input.");

  CommandLine line(program);
  add_sm_command(line);
  add_monitor_command(line);
  add_route_and_check_commands(line);
  add_live_commands(line);
  add_report_command(line);
  add_query_command(line);
  add_config_commands(line);
  add_sim_commands(line);
  add_ops_commands(line);
  add_manual_command(line);

  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return static_cast<int>(program.exit(error) == 0 ? ExitStatus::fine : ExitStatus::bad_input);
  }
  const Outcome outcome = line.run_chosen();
  if (!outcome) fmt::print(stderr, "weft: {}\n", outcome.error().message);
  return static_cast<int>(outcome.value_or(ExitStatus::bad_input));
}

}  // namespace weft::app
