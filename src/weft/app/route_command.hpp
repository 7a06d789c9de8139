#pragma once

#include <string>

#include "weft/app/exit_status.hpp"

namespace weft::app {

struct RouteOptions {
  std::string fabric;
  std::string out_dir;  // empty: only report
  bool json = false;
};

Outcome run_route(const RouteOptions& options);

}  // namespace weft::app
