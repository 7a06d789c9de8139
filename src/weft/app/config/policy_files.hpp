#pragma once

#include <string>
#include <vector>

#include "weft/app/config/policy_flags.hpp"
#include "weft/base/result.hpp"
#include "weft/daemon/loaded_policy.hpp"

namespace weft::app {

using daemon::FilesInUse;
using daemon::LoadedPolicy;

struct PolicyRequest {
  PolicyFlags flags;
  /// A simulated fabric takes no file from the usual places unless a flag names it.
  bool simulated = false;
  FilesInUse before;
  /// In the order searched.
  std::vector<std::string> usual_folders{"/etc/opensm", "/etc/rdma", "/usr/local/etc/opensm"};
};

/// Finds and reads a site's files. An error names file, line and cause; after one, a manager must
/// not start, and one that is running must keep the policy that it has.
Result<LoadedPolicy> load_policy(const PolicyRequest& request);

/// The same, but an option that must stop a start is only a verdict, and verdicts are not
/// repeated as remarks. For `weft config check`.
Result<LoadedPolicy> inspect_policy(const PolicyRequest& request);

/// Adds the names in a node name map, if `path` is not empty. Unless the map is `required`, a
/// fault in it is a remark.
Result<void> load_node_names(const std::string& path, bool required, LoadedPolicy& loaded);

/// Adds the cabling plan, if `path` is not empty.
Result<void> load_plan(const std::string& path, LoadedPolicy& loaded);

/// Only a file that is known not to exist is absent: one that cannot be reached must fail to open.
bool is_absent(const std::string& path);

/// Fails at the first option that must stop a start.
Result<void> check_protections(const LoadedPolicy& loaded);

}  // namespace weft::app
