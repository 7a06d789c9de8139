#pragma once

#include "weft/app/exit_status.hpp"
#include "weft/app/policy_flags.hpp"

namespace weft::app {

struct ConfigCheckOptions {
  PolicyFlags policy;
  bool json = false;
};

Outcome run_config_check(const ConfigCheckOptions& options);

}  // namespace weft::app
