#pragma once

#include <string>
#include <vector>

namespace weft::app {

/// What the command line of `weft sm` says about watching the manager.
struct OpsFlags {
  std::string http;
  std::vector<std::string> http_hosts;
  std::string node_name_map;
  unsigned counter_seconds = 10;
};

}  // namespace weft::app
