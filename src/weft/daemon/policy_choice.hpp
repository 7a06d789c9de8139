#pragma once

#include "weft/orders/orders.hpp"

namespace weft::daemon {

/// Which files a manager goes by, before the run-time partitions.
///
/// They are those that a master last put in force, unless its own have been edited since. One that
/// has no partition file takes the partitions that are in force in any case.
struct PolicyChoice {
  enum class Own : std::uint8_t {
    in_force,  // or the same
    newer,     // and so chosen
    older,
  };

  /// `in_force` may be null.
  static PolicyChoice between(const orders::Edition& files, const orders::PolicyInForce* in_force);

  orders::Edition own;  // with the partitions in force, if it has none
  Own standing{};
  std::shared_ptr<const policy::Policy> chosen;
};

}  // namespace weft::daemon
