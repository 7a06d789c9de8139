#pragma once

#include "weft/orders/orders.hpp"

namespace weft::orders {

/// A decision that gave way to one made at another master, while the two were apart.
struct Loss {
  Topic topic{};
  state::Key subject{};
  Stamp stamp;
  /// What was decided, to follow "the change that": "drained", "added".
  std::string_view verb;
};

/// Takes in what a standby has and the master lacked. Where both have decided on one subject:
///
/// - of two policies, the one that the operator edited later stays;
/// - a drain stays, and so does a removal from a partition;
/// - a partition that one has made or deleted keeps none of the members that the other has added;
/// - otherwise the master's decision stays. For partitions the subject is the whole port, lest one
///   that was given to two tenants join them.
std::vector<Loss> merge(Draft& masters, const Orders& news);

}  // namespace weft::orders
