#pragma once

#include <string>

#include "weft/app/connection.hpp"
#include "weft/app/exit_status.hpp"

namespace weft::app {

struct ReportOptions {
  std::string out = "weft-report.tar.gz";
  std::string state_dir;
  std::string log;
  std::string key_file;
  bool keeps_names = false;
  ConnectionOptions connection;
};

Outcome run_report(const ReportOptions& options);

}  // namespace weft::app
