#pragma once

#include <vector>

#include "weft/app/policy_keeper.hpp"
#include "weft/console/console.hpp"

namespace weft::app {

/// Reloads the policy, one reload at a time, and tells each caller how a reload that began after
/// the call ended. It is the keeper's log, because that is where the keeper reports a failure.
class PolicyReloader final : public Log {
 public:
  PolicyReloader(PolicyKeeper& keeper, mad::Scheduler& scheduler, Log& log)
      : keeper_(keeper), scheduler_(scheduler), log_(log) {}

  void reload(sm::Manager& manager, console::OnOutcome done);
  void write(Severity severity, std::string_view line) override;

 private:
  void begin();
  void end(const Result<void>& outcome);

  PolicyKeeper& keeper_;
  mad::Scheduler& scheduler_;
  Log& log_;
  sm::Manager* manager_ = nullptr;
  std::vector<console::OnOutcome> running_;
  std::vector<console::OnOutcome> waiting_;
};

}  // namespace weft::app
