#pragma once

#include "weft/app/exit_status.hpp"
#include "weft/app/live/surveyed_fabric.hpp"
#include "weft/app/ops/flags.hpp"

namespace weft::app {

struct MonitorCommandOptions {
  LiveOptions live;
  OpsFlags ops;
  std::string state_dir;
  std::string log_file;
  unsigned sweep_seconds = 10;
  std::optional<unsigned> rate;
};

Outcome run_monitor(const MonitorCommandOptions& options);

}  // namespace weft::app
