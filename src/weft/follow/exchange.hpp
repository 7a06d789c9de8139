#pragma once

#include <memory>
#include <variant>

#include "weft/follow/follower.hpp"
#include "weft/follow/leader.hpp"

namespace weft::follow {

/// Leads the journal while the manager is master, and follows the master's while it stands by.
class Exchange {
 public:
  enum class Role : std::uint8_t { none, standby, master };

  static Result<std::unique_ptr<Exchange>> open(mad::Port& port, mad::Scheduler& scheduler,
                                                Party& party, Censor censor);

  /// Call it when the role or the peers may have changed, and a few times a second.
  void review(Role role);

  /// Null unless it leads.
  Leader* leader() { return std::get_if<Leader>(&end_); }
  /// Null unless it tries to follow.
  const Follower* follower() const { return std::get_if<Follower>(&end_); }
  std::vector<Fellow> fellows() const;

 private:
  Exchange(mad::Scheduler& scheduler, Party& party, Guid own_port, Censor censor)
      : scheduler_(scheduler), party_(party), own_port_(own_port), censor_(std::move(censor)) {}

  void serve(const mad::Message& request);

  mad::Scheduler& scheduler_;
  Party& party_;
  Guid own_port_;
  Censor censor_;
  std::unique_ptr<mad::Client> client_;
  std::variant<std::monostate, Leader, Follower> end_;
};

}  // namespace weft::follow
