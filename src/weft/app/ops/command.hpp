#pragma once

#include <optional>
#include <string>

#include "weft/app/exit_status.hpp"

namespace weft::app {

/// One of the commands that ask a running manager.
struct OpsOptions {
  std::string topic;  // the last part of its path in the API
  bool is_command = false;
  std::string state_dir;
  std::string guid;  // of the manager's port
  bool json = false;

  std::optional<std::string> node;
  std::optional<unsigned> port;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> group;
  std::optional<unsigned> limit;
  bool all = false;
  bool problems = false;
  bool follow = false;
};

Outcome run_ops(const OpsOptions& options);

}  // namespace weft::app
