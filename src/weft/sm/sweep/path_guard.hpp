#pragma once

#include <map>
#include <vector>

#include "weft/discover/courier.hpp"

namespace weft::sm {

/// Watches the cables that a sweep's SMPs cross. When one fails, the SMPs that are lost on it time
/// out at once, so that its repair does not wait for their retries.
class PathGuard {
 public:
  /// The M_Key of the node at the end of a route, if it is known.
  using KeyFinder = std::function<std::optional<Secret>(const wire::DirectedPath&)>;

  /// A write that is retried across an outage of the manager's own link may land on another
  /// master's work. So that calls `on_own_link_down`, which may destroy the guard.
  PathGuard(mad::SmpClient& client, KeyFinder find_key, mad::Task on_own_link_down);

  /// Begins to watch the other cables too. The switches must keep their M_Keys.
  void check_stalled_paths();

 private:
  void check_own_link();

  mad::SmpClient& client_;
  KeyFinder find_key_;
  mad::Task on_own_link_down_;
  std::map<std::vector<PortNumber>, TimePoint> next_checks_;  // by the path over each cable
  discover::Courier courier_;
  mad::Timer own_link_timer_;
  mad::Timer stall_timer_;
};

}  // namespace weft::sm
