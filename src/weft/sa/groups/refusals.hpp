#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "weft/base/log.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sa/groups/rules.hpp"

namespace weft::sa {

/// Logs each refused join once, however often the host tries again, and no host can flood the log.
/// Each tenant has its own allowance of lines.
class RefusalLog {
 public:
  RefusalLog(mad::Scheduler& scheduler, Log& log) : log_(log), quiet_timer_(scheduler) {}

  void note_refusal(const Party& endport, const Gid& mgid, const JoinRefusal& refusal,
                    const SubnetView& view);
  void note_join(const Party& endport, const Gid& mgid, const SubnetView& view);

  /// A host may join with a new key before the SA knows of it, so nothing is logged until follow().
  void expect_new_policy() { expects_new_policy_ = true; }

  void forget(Guid port) { told_.erase(port); }
  /// Forgets the ports and the tenants that are gone.
  void follow(const SubnetView& view);

 private:
  using Told = std::set<std::pair<Gid, std::string>>;

  bool may_write(const Party& endport, const SubnetView& view);

  Log& log_;
  bool expects_new_policy_ = false;
  std::map<Guid, Told> told_;
  std::map<policy::Tenant, Told> told_of_all_;  // by tenant: what would hold for any of its ports
  std::map<policy::Tenant, std::size_t> recent_lines_;
  mad::Timer quiet_timer_;
};

}  // namespace weft::sa
