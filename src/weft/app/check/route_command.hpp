#pragma once

#include <string>
#include <vector>

#include "weft/app/exit_status.hpp"

namespace weft::app {

struct RouteOptions {
  std::string fabric;
  std::string out_dir;               // empty: only report
  std::vector<std::string> without;  // NODE or NODE:PORT
  unsigned lanes = 1;
  bool for_ibdm = false;
  bool json = false;
};

Outcome run_route(const RouteOptions& options);

}  // namespace weft::app
