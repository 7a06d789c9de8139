#include "weft/app/cli/commands.hpp"
#include "weft/app/cli/connection_options.hpp"
#include "weft/app/cli/policy_options.hpp"
#include "weft/app/sm/command.hpp"

namespace weft::app {
namespace {

void add_scenario_option(CLI::App& command, std::string& path) {
  command.add_option("--scenario", path, "Play these timed actions; with --once, in virtual time")
      ->type_name("FILE")
      ->check(refuse_empty_value)
      ->needs("--sim")
      ->excludes("--dry-run")
      ->group(command.get_option("--sim")->get_group());
}

}  // namespace

void add_sm_command(CommandLine& line) {
  CLI::App& command =
      *line.program().add_subcommand("sm", "Manage a subnet: bring it up, and keep it up");
  SmOptions& options = line.bind(command, run_sm);
  command.add_flag("-o,--once", options.once, "Bring the subnet up, then exit");
  command.add_flag("--dry-run", options.dry_run, "Show what would change, and change nothing");
  command.add_flag("-B,--daemon", options.in_background,
                   "Go into the background once started; the log defaults to /var/log/weft.log");
  command.add_option("--pidfile", options.pid_file, "Keep the process ID in this file")
      ->type_name("FILE");
  command.add_flag("--json", options.json, "Report each sweep as a line of JSON");
  command
      .add_option(
          "--state-dir", options.state_dir,
          std::string("Keep the LIDs here (default: ") + kDefaultStateDir + ", unless simulated)")
      ->type_name("DIR");
  command
      .add_option("--dump-dir", options.dump_dir,
                  "Keep the fabric, its tables and the order of its hosts there")
      ->type_name("DIR");
  command.add_flag("--ibdm", options.dump_for_ibdm,
                   "Dump the files for ibdmchk even if they are large");
  command
      .add_option("-p,--priority", options.policy.priority,
                  "0 to 15; the highest is master (default: 0)")
      ->type_name("N")
      ->check(CLI::Range(0, 15).description(""));
  command
      .add_option("-s,--sweep", options.policy.sweep_seconds,
                  "Between light sweeps; 0 for none (default: 10)")
      ->type_name("SECONDS");
  command.add_option("-f,--log_file", options.log_file, "Log to this file, or to \"stdout\"")
      ->type_name("FILE");
  command
      .add_option("-R,--routing_engine", options.policy.routing_engine,
                  "\"file\" loads -U; OpenSM's other names select weft's routing")
      ->type_name("NAME");
  add_policy_file_options(command, options.policy);
  add_subnet_options(command, options.policy);
  command
      .add_option("-c,--create-config", options.create_config,
                  "Write the options in force to a new file, and exit")
      ->type_name("FILE");
  add_ops_flags(command, options.ops);
  add_connection_options(command, options.connection);
  add_scenario_option(command, options.scenario);
  command.footer(
      "Examples:\n"
      "  weft sm --sim fat-tree:radix=36,pods=6 --once   rehearse on the built-in simulator\n"
      "  weft sm --sim site.net --once --loss 0.05       your own cabling, losing 5% of the MADs\n"
      "  sudo weft sm --dry-run                          what would change on the real fabric\n"
      "  sudo weft sm -p 10                              manage the real fabric");
}

}  // namespace weft::app
