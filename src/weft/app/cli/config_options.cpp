#include "weft/app/cli/commands.hpp"
#include "weft/app/cli/opensm_flags.hpp"
#include "weft/app/config/command.hpp"

namespace weft::app {

void add_policy_file_options(CLI::App& command, PolicyFlags& flags, const std::string& names) {
  add_name(command, names, "FILE", flags.option_file, "Options (default: /etc/opensm/opensm.conf)");
  add_opensm_flags(command, flags);
  add_lanes_option(command, flags.lanes);
}

void add_config_commands(CommandLine& line) {
  CLI::App& config =
      *line.program().add_subcommand("config", "Work with OpenSM's option and policy files");
  config.require_subcommand(1);
  config.footer("Example:\n  weft config check /etc/opensm/opensm.conf");

  CLI::App& command = *config.add_subcommand(
      "check", "Show what 'weft sm' would make of the files, without touching the fabric");
  ConfigCheckOptions& options = line.bind(command, run_config_check);
  add_policy_file_options(command, options.policy, "FILE,-F,--config");
  command.add_flag("--json", options.json, "Report as JSON");
  // So that a service's whole command line can be checked.
  command.add_flag("-B,--daemon,-o,--once")->group("");
  command.add_option("--pidfile")->group("");
  command.footer(
      "Examples:\n"
      "  weft config check                       the files in /etc/opensm\n"
      "  weft config check opensm.conf\n"
      "  weft config check -P partitions.conf -Q -Y qos-policy.conf\n"
      "  weft config check -R updn -a roots -A   any of OpenSM's flags\n"
      "\n"
      "Exit status: 0 if 'weft sm' would start with these files, 2 if not.");
}

}  // namespace weft::app
