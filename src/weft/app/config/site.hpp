#pragma once

#include <string>

#include "weft/app/config/policy_files.hpp"
#include "weft/base/log.hpp"
#include "weft/sm/settings.hpp"
#include "weft/state/journal.hpp"

namespace weft::app {

/// The files of the site that `weft sm` is started at, as first read. A start, a rehearsal and a
/// dry run all read them here, and so refuse the same.
class Site {
 public:
  /// `node_name_map` and `plan` are flags, or empty. `built_in_simulator` is for --sim; a preloaded
  /// simulator is recognised here.
  static Result<Site> load(const PolicyFlags& flags, const std::string& node_name_map,
                           const std::string& plan, bool built_in_simulator);

  const LoadedPolicy& files() const { return files_; }
  const policy::Options& options() const { return files_.policy->options; }
  daemon::PolicyReader reader() const;

  bool is_simulated() const { return request_.simulated; }

  /// Where the options send the log and the dumps, or empty. A simulation stays out of /var/log.
  std::string log_file() const;
  std::string dump_dir() const;

  /// Also imports OpenSM's cache.
  Result<sm::Settings> settings(state::Store& store, Log& log) const;

  /// Writes every option that weft honours to a new file that only its owner can read.
  Result<void> write_options(const std::string& path) const;

 private:
  Site() = default;

  Result<void> add_names_and_plan(LoadedPolicy& files) const;
  std::string unless_simulated_into_var_log(const std::string& path) const;

  PolicyRequest request_;
  std::string plan_;
  std::string name_map_;
  bool needs_name_map_ = false;  // a fault in one that only opensm.conf names is a remark
  LoadedPolicy files_;
};

}  // namespace weft::app
