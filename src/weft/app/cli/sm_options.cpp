#include "weft/app/cli/commands.hpp"
#include "weft/app/sm/command.hpp"

namespace weft::app {
namespace {

void add_scenario_option(CLI::App& command, std::string& path) {
  add_name(command, "--scenario", "FILE", path,
           "Play these timed actions; with --once, in virtual time")
      ->needs("--sim")
      ->excludes("--dry-run")
      ->group(command.get_option("--sim")->get_group());
}

void add_api_flags(CLI::App& command, ApiFlags& flags) {
  const auto add = [&](const char* name, const char* type, std::string& value, const char* help) {
    return add_name(command, name, type, value, help)->group("The tenant API");
  };
  CLI::Option* api = add("--api", "[HOST:]PORT", flags.address,
                         "Serve UFM's requests about P_Keys; a bare port is on loopback")
                         ->excludes("--once");
  add("--api-users", "FILE", flags.users, "Who may use it; see 'weft api-user'")->needs(api);
  CLI::Option* key = add("--api-key", "FILE", flags.key, "The key for TLS, in PEM");
  CLI::Option* certificate =
      add("--api-cert", "FILE", flags.certificate, "Its certificate; required off loopback")
          ->needs(api, key);
  key->needs(certificate);
  add("--api-client-ca", "FILE", flags.client_authority,
      "Also admit the clients whose certificates this authority has signed")
      ->needs(certificate);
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
  add_value(command, "--pidfile", "FILE", options.pid_file, "Keep the process ID in this file");
  command.add_flag("--json", options.json, "Report each sweep as a line of JSON");
  add_name(command, "--state-dir", "DIR", options.state_dir,
           std::string("Keep the LIDs here (default: ") + kDefaultStateDir + ", unless simulated)");
  add_value(command, "--dump-dir", "DIR", options.dump_dir,
            "Keep the fabric, its tables and the order of its hosts there");
  command.add_flag("--ibdm", options.dump_for_ibdm,
                   "Dump the files for ibdmchk even if they are large");
  add_value(command, "-f,--log_file", "FILE", options.log_file,
            "Log to this file, or with \"-\" to standard output");
  add_value(command, "-c,--create-config", "FILE", options.create_config,
            "Write the options in force to a new file, and exit");
  add_ops_flags(command, options.ops);
  for (const char* name : {"--http", "--plan"}) command.get_option(name)->excludes("--once");
  add_api_flags(command, options.ops.api);
  add_connection_options(command, options.connection);
  add_scenario_option(command, options.scenario);
  add_policy_file_options(command, options.policy, "-F,--config");
  command.set_version_flag("--version", "weft " WEFT_VERSION)->group("");
  command.add_flag_callback("-?", [] { throw CLI::CallForHelp(); })->group("");
  command.footer(
      "OpenSM's other flags are taken too; 'weft config check FLAG...' says what becomes of them.\n"
      "\n"
      "Examples:\n"
      "  weft sm --sim fat-tree:radix=36,pods=6 --once   rehearse on the built-in simulator\n"
      "  weft sm --sim site.net --once --loss 0.05       your own cabling, losing 5% of the MADs\n"
      "  sudo weft sm --dry-run                          what would change on the real fabric\n"
      "  sudo weft sm -p 10                              manage the real fabric");
}

}  // namespace weft::app
