#pragma once

#include <string>
#include <vector>

#include "weft/app/connection.hpp"
#include "weft/app/exit_status.hpp"

namespace weft::app {

struct QueryOptions {
  ConnectionOptions connection;
  std::string attribute;
  std::vector<std::string> conditions;  // FIELD=VALUE
  std::string lid;
  std::string path;
  std::string modifier = "0";
  std::string vport;
  std::string key_file;
  double timeout_seconds = 0;  // 0 for the class's own
  bool library_rmpp = false;
  bool list = false;
  bool json = false;
};

Outcome run_query(const QueryOptions& options);

}  // namespace weft::app
