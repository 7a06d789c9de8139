#pragma once

#include <string>

#include "weft/app/config/policy_flags.hpp"
#include "weft/app/connection.hpp"
#include "weft/app/exit_status.hpp"
#include "weft/app/ops/flags.hpp"

namespace weft::app {

struct SmOptions {
  ConnectionOptions connection;
  bool once = false;
  bool json = false;
  bool dry_run = false;
  bool in_background = false;
  bool dump_for_ibdm = false;
  std::string pid_file;
  std::string state_dir;
  std::string dump_dir;
  std::string log_file;
  std::string create_config;
  std::string scenario;
  PolicyFlags policy;
  OpsFlags ops;
};

Outcome run_sm(const SmOptions& options);

}  // namespace weft::app
