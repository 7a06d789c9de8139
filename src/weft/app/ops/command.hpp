#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/app/exit_status.hpp"

namespace weft::app {

/// One of the commands that ask a running manager.
struct OpsOptions {
  std::string topic;  // the last part of its path in the API
  bool is_command = false;
  std::string state_dir;
  std::string guid;     // of the manager's port
  std::string address;  // of its page, to ask there instead
  bool json = false;
  bool for_nagios = false;

  /// The manager checks these.
  std::map<std::string, std::string, std::less<>> query;
  std::optional<unsigned> port;  // of the node in the query
  std::vector<std::string> hosts;
  bool follow = false;
};

Outcome run_ops(const OpsOptions& options);

}  // namespace weft::app
