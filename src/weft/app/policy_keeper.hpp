#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/app/policy_files.hpp"
#include "weft/base/log.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sm/observer.hpp"
#include "weft/sm/settings.hpp"
#include "weft/sm/store.hpp"

namespace weft::app {

/// The policy that is in force in `weft sm`. It changes only by a reload that succeeds.
class PolicyKeeper final : public sm::Observer {
 public:
  /// `built_in_simulator` is for --sim. A preloaded simulator is recognised here.
  static Result<PolicyKeeper> load(const PolicyFlags& flags, bool built_in_simulator);

  const std::shared_ptr<const policy::Policy>& policy() const { return loaded_.policy; }

  bool is_simulated() const { return request_.simulated; }

  /// Where the options send the log and the dumps, or empty. A simulation stays out of /var/log.
  std::string log_file() const;
  std::string dump_dir() const;

  /// Call it before managing. Fails if a file that the store knows to have been in use is gone.
  /// Imports OpenSM's cache, and logs what was read. The store and the log must outlive the
  /// keeper's reloads.
  Result<sm::Settings> begin(sm::Store& store, Log& log);

  using Apply = std::function<void(std::shared_ptr<const policy::Policy>)>;
  using Done = std::function<void(const Result<void>&)>;

  /// Reads the files again in the background, and calls `apply` unless they are at fault. `done`
  /// gets the outcome of a reading that began after this call.
  /// The keeper must stay where it is until the scheduler stops.
  void reload(mad::Scheduler& scheduler, const Apply& apply, Done done = {});

  /// The options that the last good reload found changed, but could not apply.
  const std::vector<std::string>& awaiting_restart() const { return awaiting_restart_; }

  /// Warns, once, of switches that cannot enforce the policy.
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;

 private:
  PolicyKeeper(PolicyRequest request, LoadedPolicy loaded)
      : request_(std::move(request)), loaded_(std::move(loaded)) {}

  std::string unless_simulated_into_var_log(const std::string& path) const;
  void read_again(mad::Scheduler& scheduler, const Apply& apply);
  void adopt(LoadedPolicy next);
  void announce() const;

  PolicyRequest request_;
  LoadedPolicy loaded_;
  sm::Store* store_ = nullptr;
  Log* log_ = nullptr;
  std::vector<std::string> awaiting_restart_;
  bool warned_of_gap_ = false;
  bool reloading_ = false;
  std::vector<Done> waiting_;  // for a reading that has not begun
};

}  // namespace weft::app
