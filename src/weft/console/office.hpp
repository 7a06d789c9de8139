#pragma once

#include <functional>

#include "weft/follow/party.hpp"
#include "weft/orders/keeper.hpp"
#include "weft/sa/core/counters.hpp"

namespace weft::console {

using OnOutcome = std::function<void(const Result<void>&)>;

/// What a console asks of the daemon around the manager.
class Office {
 public:
  /// Reads the site's files again, and hands what they say to the manager.
  virtual void reload(OnOutcome done) = 0;
  /// Calls `done` once the decision is on disk and the manager has it, or it has been refused.
  virtual void decide(orders::Keeper::Edit edit, OnOutcome done) = 0;
  /// Calls `done` once the multicast tables have followed the routes.
  virtual void await_multicast(mad::Task done) = 0;
  /// `done` gets the standbys that follow, and have not stored the journal as it is now.
  virtual void await_standbys(std::function<void(const std::vector<Guid>&)> done) = 0;

  virtual std::shared_ptr<const orders::Orders> orders() const = 0;
  /// See View.
  virtual std::shared_ptr<const policy::Policy> files() const = 0;
  virtual std::shared_ptr<const policy::Policy> wanted() const = 0;

  virtual follow::Badge badge() const = 0;
  virtual std::vector<follow::Fellow> fellows() const = 0;
  virtual bool is_following() const = 0;
  virtual sa::Counters sa_counters() const = 0;

 protected:
  ~Office() = default;
};

}  // namespace weft::console
