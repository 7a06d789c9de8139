#pragma once

#include <string>

#include "weft/app/exit_status.hpp"

namespace weft::app {

struct ApiUserOptions {
  std::string name;
  bool token = false;
};

/// Prints a line for the file of --api-users.
Outcome run_api_user(const ApiUserOptions& options);

}  // namespace weft::app
