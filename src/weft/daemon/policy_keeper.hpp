#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/base/lifetime.hpp"
#include "weft/base/log.hpp"
#include "weft/daemon/loaded_policy.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/orders/policy_in_force.hpp"
#include "weft/state/journal.hpp"

namespace weft::daemon {

/// What the site's files said when they were last read without a fault.
class PolicyKeeper {
 public:
  using Done = std::function<void(const Result<void>&)>;

  /// Fails if a file that the store knows to have been in use is gone. Logs what was read.
  /// `now`, here and below, is the time for files that turn out to have been edited.
  static Result<std::unique_ptr<PolicyKeeper>> open(LoadedPolicy first, PolicyReader read,
                                                    std::shared_ptr<state::Journal> journal,
                                                    Log& log, std::uint64_t now);

  const orders::Edition& edition() const { return edition_; }
  /// The files count as edited at that time, also after the next flush and a restart.
  void set_edited(std::uint64_t time);

  const std::shared_ptr<const policy::Policy>& policy() const { return loaded_.policy; }
  const std::optional<diag::NodeNames>& names() const { return loaded_.names; }
  std::shared_ptr<const diag::CablingPlan> cabling_plan() const { return loaded_.cabling_plan; }

  /// Reads the files again in the background. If they are at fault, nothing changes. `done` gets
  /// the outcome of a reading that began after this call.
  void reload(mad::Scheduler& scheduler, std::uint64_t now, Done done);

  /// The options that the last good reload found changed, but could not apply.
  const std::vector<std::string>& awaiting_restart() const { return awaiting_restart_; }

 private:
  PolicyKeeper(LoadedPolicy loaded, PolicyReader read, std::shared_ptr<state::Journal> journal,
               Log& log)
      : loaded_(std::move(loaded)),
        read_(std::move(read)),
        journal_(std::move(journal)),
        log_(log) {}

  void read_again(mad::Scheduler& scheduler);
  void adopt(LoadedPolicy next, orders::Edition edition);
  void announce(const std::vector<std::string>& earlier_remarks) const;

  LoadedPolicy loaded_;
  orders::Edition edition_;
  std::uint64_t last_asked_ = 0;
  PolicyReader read_;
  std::shared_ptr<state::Journal> journal_;
  Log& log_;
  std::vector<std::string> awaiting_restart_;
  bool reloading_ = false;
  std::vector<Done> waiting_;  // for a reading that has not begun
  Lifetime lifetime_;
};

}  // namespace weft::daemon
