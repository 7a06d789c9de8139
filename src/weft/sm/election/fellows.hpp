#pragma once

#include <cstdint>

#include "weft/base/ids.hpp"

namespace weft::sm {

/// What following the journal tells the election about the other managers.
class Fellows {
 public:
  /// The time of the latest decision that this manager has.
  virtual std::uint64_t journal_clock() const = 0;
  /// Whether it has lately shown that it has, or had, this fabric's policy.
  virtual bool has_proved_policy(Guid manager) const = 0;
  /// For a master: whether that standby has the journal.
  virtual bool has_caught_up(Guid standby) const = 0;

 protected:
  ~Fellows() = default;
};

}  // namespace weft::sm
