#pragma once

#include "weft/app/config/policy_flags.hpp"
#include "weft/app/exit_status.hpp"

namespace weft::app {

struct ConfigCheckOptions {
  PolicyFlags policy;
  bool json = false;
};

Outcome run_config_check(const ConfigCheckOptions& options);

}  // namespace weft::app
