#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <functional>
#include <memory>
#include <string>

#include "weft/app/exit_status.hpp"
#include "weft/app/ops/flags.hpp"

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

/// An unset shell variable must not quietly turn one job into another, or drop a policy.
inline std::string refuse_empty_value(const std::string& value) {
  return value.empty() ? "is empty" : "";
}

void add_sm_command(CommandLine& line);
void add_ops_commands(CommandLine& line);
void add_ops_flags(CLI::App& command, OpsFlags& flags);
void add_route_and_check_commands(CommandLine& line);
void add_query_command(CommandLine& line);
void add_config_commands(CommandLine& line);
void add_sim_commands(CommandLine& line);
void add_manual_command(CommandLine& line);

}  // namespace weft::app
