#include "weft/app/cli/commands.hpp"
#include "weft/app/live/commands.hpp"
#include "weft/app/monitor/command.hpp"

namespace weft::app {

void add_live_options(CLI::App& command, LiveOptions& options) {
  add_name(command, "--key-file", "PATH", options.key_file,
           "A file with the live fabric's M_Key, or a folder with guid2mkey and neighbors");
  add_connection_options(command, options.connection);
}

void add_format_flags(CLI::App& command, OutputFormat& format) {
  CLI::Option* json = command.add_flag_callback(
      "--json", [&format] { format = OutputFormat::json; }, "Report as JSON");
  command
      .add_flag_callback(
          "--csv", [&format] { format = OutputFormat::csv; }, "Report for a spreadsheet")
      ->excludes(json);
}

void add_ops_flags(CLI::App& command, OpsFlags& flags) {
  CLI::Option* http = add_value(command, "--http", "[HOST:]PORT", flags.http,
                                "Serve the map, /metrics and the API; a bare port is on loopback");
  add_value(command, "--http-host", "NAME", flags.http_hosts,
            "Another name by which browsers may call it")
      ->needs(http);
  add_value(command, "--counter-interval", "SECONDS", flags.counter_seconds,
            "Between polls of the port counters; 0 for none (default: 10)");
  add_value(command, "--node-name-map", "FILE", flags.node_name_map,
            "Show nodes by the names in this file");
  add_name(command, "--plan", "FILE", flags.plan, kPlanHelp);
}

void add_monitor_command(CommandLine& line) {
  CLI::App& command = *line.program().add_subcommand(
      "monitor", "Watch a fabric that another manager runs, and change nothing");
  MonitorCommandOptions& options = line.bind(command, run_monitor);
  add_ops_flags(command, options.ops);
  add_name(
      command, "--state-dir", "DIR", options.state_dir,
      std::string("Keep the history here (default: ") + kDefaultStateDir + kMonitorSuffix + ")");
  add_value(command, "-f,--log_file", "FILE", options.log_file,
            "Log to this file, or with \"-\" to standard output");
  add_value(command, "-s,--sweep", "SECONDS", options.sweep_seconds,
            "Between light sweeps (default: 10)")
      ->check(within(1, 86'400));
  add_value(command, "--rate", "N", options.rate, "Send at most N MADs a second (default: 50000)")
      ->check(within(100, 10'000'000));
  add_live_options(command, options.live);
  command.footer(
      "Without --key-file it takes the M_Keys from OpenSM's cache, if there is one.\n"
      "'weft status', 'events', 'ports' and 'explain' ask it, as they would a manager.\n"
      "\n"
      "Examples:\n"
      "  sudo weft monitor --http 8080                    the map is at http://localhost:8080\n"
      "  sudo weft monitor --http 8080 --plan cables.csv");
}

void add_live_commands(CommandLine& line) {
  CLI::App& survey = *line.program().add_subcommand(
      "survey", "Print the live fabric in the format of ibnetdiscover");
  add_live_options(survey, line.bind(survey, run_survey));
  survey.footer(
      "Exit status: 0 whole, 1 some nodes could not be read.\n"
      "Example:\n  sudo weft survey > today.net; weft check today.net --plan yesterday.net");

  CLI::App& counters = *line.program().add_subcommand(
      "counters", "Read the counters of every cabled port once, and list those with errors");
  CountersOptions& scan = line.bind(counters, run_counters);
  counters.add_flag("--all", scan.lists_all, "List every port, with its traffic too");
  add_format_flags(counters, scan.format);
  add_live_options(counters, scan.live);
  counters.footer(
      "It clears nothing. 'weft monitor' tells the errors that are rising from old ones.\n"
      "Exit status: 0 no errors, 1 errors, or some nodes could not be read.\n"
      "Example:\n  sudo weft counters --all --csv > counters.csv");

  CLI::App& inventory = *line.program().add_subcommand(
      "inventory", "List the models, firmware and cables of the live fabric, and the odd ones out");
  InventoryOptions& stock = line.bind(inventory, run_inventory);
  inventory.add_flag("--no-cables", stock.skips_cables, "Do not read the plugs, which is slow");
  add_format_flags(inventory, stock.format);
  add_live_options(inventory, stock.live);
  inventory.footer(
      "Exit status: 0 whole, 1 some nodes could not be read.\n"
      "Example:\n  sudo weft inventory --csv > inventory.csv");
}

}  // namespace weft::app
