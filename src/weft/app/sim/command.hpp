#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/app/exit_status.hpp"

namespace weft::app {

/// The fabric that `serve` or `run` simulates.
struct SimFabricOptions {
  std::string fabric;
  std::string scenario;
  std::string capture;
  std::uint64_t seed = 1;
  double loss = 0;
  bool blank = false;
  bool hosts = false;
  bool rough = false;
  std::optional<std::uint32_t> smp_queue;
  std::optional<double> smp_microseconds;
  std::optional<double> sysfs_microseconds;
  bool limits_requests = false;
};

struct SimServeOptions : SimFabricOptions {
  std::string socket;
};

struct SimRunOptions : SimFabricOptions {
  std::string node;
  std::vector<std::string> command;
};

struct SimExecOptions {
  std::string socket;
  std::string node;
  std::vector<std::string> command;
};

struct SimDoOptions {
  std::string socket;
  std::string scenario;
  std::vector<std::string> action;
};

Outcome run_sim_serve(const SimServeOptions& options);
/// Returns only on failure.
Outcome run_sim_exec(const SimExecOptions& options);
Outcome run_sim_do(const SimDoOptions& options);
/// The exit status is the command's.
Outcome run_sim_run(const SimRunOptions& options);

}  // namespace weft::app
