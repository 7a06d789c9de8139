#pragma once

#include <string>
#include <vector>

#include "weft/console/commands.hpp"
#include "weft/diag/key_changes.hpp"

namespace weft::console {

struct CommandReport {
  std::string result;
  /// What is not in the devices or not on disk. Each is a sentence or two.
  std::vector<std::string> left;
  std::vector<diag::KeyChange> key_changes;
  bool falls_short = false;
};

/// What has come of a command, according to the view that followed it. `lacking` are standbys.
CommandReport make_report(const View& view, const Command& command, std::span<const Guid> lacking);
Answer report_command(const View& view, const Command& command, std::span<const Guid> lacking,
                      const Request& request);

}  // namespace weft::console
