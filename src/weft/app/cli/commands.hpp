#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <functional>
#include <memory>
#include <string>

#include "weft/app/config/policy_flags.hpp"
#include "weft/app/live/surveyed_fabric.hpp"
#include "weft/app/ops/flags.hpp"
#include "weft/app/output.hpp"

namespace weft::app {

/// The command line being parsed, and the command that it chose.
class CommandLine {
 public:
  explicit CommandLine(CLI::App& program) : program_(program) {}

  CLI::App& program() { return program_; }

  /// Makes `command` call `run`, with the options that are returned here for CLI11 to fill in.
  template <class Options>
  Options& bind(CLI::App& command, Outcome (*run)(const Options&)) {
    auto options = std::make_shared<Options>();
    command.callback([this, options, run] { chosen_ = [options, run] { return run(*options); }; });
    return *options;
  }

  Outcome run_chosen() const { return chosen_(); }

 private:
  CLI::App& program_;
  std::function<Outcome()> chosen_;
};

inline constexpr const char* kFabricHelp =
    "Output of ibnetdiscover or iblinkinfo; a .net, .lst or .db_csv file; or a shape";
inline constexpr const char* kPlanHelp = "Compare the cables with this CSV or fabric file";

/// An unset shell variable must not quietly turn one job into another, or drop a policy.
inline std::string refuse_empty_value(const std::string& value) {
  return value.empty() ? "is empty" : "";
}

/// A range that the help does not mention.
template <class Number>
CLI::Validator within(Number least, Number most) {
  return CLI::Range(least, most).description("");
}

/// An option with a value, which the help calls `type`.
template <class Value>
CLI::Option* add_value(CLI::App& command, const std::string& names, const std::string& type,
                       Value& value, const std::string& help) {
  return command.add_option(names, value, help)->type_name(type);
}

/// The same, for the name of a file or a node. It may not be empty.
template <class Value>
CLI::Option* add_name(CLI::App& command, const std::string& names, const std::string& type,
                      Value& value, const std::string& help) {
  return add_value(command, names, type, value, help)->check(refuse_empty_value);
}

template <class Value>
void add_lanes_option(CLI::App& command, Value& lanes) {
  add_value(command, "--lanes", "N", lanes,
            "Shorten routes with up to N virtual lanes (default: 1)")
      ->check(within(1, 15));
}

inline constexpr const char* kRoughHelp = "Give the devices short queues and awkward habits";

CLI::Option* add_loss_option(CLI::App& command, double& loss);

/// Takes -g, --guid, --device, --port, --sim, --node, --loss, --seed and --capture.
void add_connection_options(CLI::App& command, ConnectionOptions& options);

/// The same, and --key-file.
void add_live_options(CLI::App& command, LiveOptions& options);
/// Takes --json and --csv.
void add_format_flags(CLI::App& command, OutputFormat& format);
/// Takes --http, --http-host, --counter-interval, --node-name-map and --plan.
void add_ops_flags(CLI::App& command, OpsFlags& flags);

/// The file of options under `names`, and the flags that override it. Add these last.
void add_policy_file_options(CLI::App& command, PolicyFlags& flags, const std::string& names);

void add_sm_command(CommandLine& line);
void add_monitor_command(CommandLine& line);
void add_live_commands(CommandLine& line);
void add_ops_commands(CommandLine& line);
void add_route_and_check_commands(CommandLine& line);
void add_report_command(CommandLine& line);
void add_query_command(CommandLine& line);
void add_config_commands(CommandLine& line);
void add_sim_commands(CommandLine& line);
void add_manual_command(CommandLine& line);

}  // namespace weft::app
