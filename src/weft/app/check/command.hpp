#pragma once

#include <string>

#include "weft/app/connection.hpp"
#include "weft/app/exit_status.hpp"

namespace weft::app {

struct CheckOptions {
  std::string fabric;  // empty: the live fabric
  std::string tables;  // empty: judge the cabling alone
  std::string lanes;   // empty: all on one lane
  std::string key_file;
  ConnectionOptions connection;
  bool json = false;
};

Outcome run_check(const CheckOptions& options);

}  // namespace weft::app
