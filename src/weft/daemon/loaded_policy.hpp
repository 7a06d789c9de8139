#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/diag/cabling_plan.hpp"
#include "weft/diag/chart.hpp"
#include "weft/policy/policy.hpp"

namespace weft::daemon {

/// Which kinds of file said anything. Keep this across reloads and restarts: such a file may not
/// then go missing or empty.
struct FilesInUse {
  bool options = false;
  bool partitions = false;
  bool qos = false;

  friend bool operator==(FilesInUse, FilesInUse) = default;
};

/// One reading of a site's files.
struct LoadedPolicy {
  std::shared_ptr<const policy::Policy> policy;
  FilesInUse in_use;
  /// The files that were read, or empty.
  std::string option_file;
  std::string partition_file;
  std::string qos_file;
  std::vector<policy::OptionVerdict> verdicts;
  policy::Losses losses;
  /// Lines to log: what is not supported, has no effect, or may surprise.
  std::vector<std::string> remarks;
  /// None if the node name map could not be read.
  std::optional<diag::NodeNames> names;
  std::shared_ptr<const diag::CablingPlan> cabling_plan;  // null if none is given
  /// The partition file's time of last change. Putting an earlier text back is an edit too.
  std::uint64_t partitions_written = 0;
};

/// Reads the files again. It is called in the background.
using PolicyReader = std::function<Result<LoadedPolicy>(FilesInUse before)>;

}  // namespace weft::daemon
