#pragma once

// A switch that does not answer goes on forwarding by the table that it has. These functions fit
// the other switches' routes to such frozen tables.

#include <optional>
#include <vector>

#include "weft/routing/router.hpp"

namespace weft::routing {

/// A LID somewhere beyond running links whose far ends have never answered.
struct HiddenLid {
  Lid lid;
  /// The switch ports by which its packets go there.
  std::vector<PortRef> exits;
  /// If not, it is unsure that the exits lead to it and not back, and no entry may be added.
  bool can_mend = false;
};

struct Frozen {
  std::vector<bool> is_frozen;  // by SwitchIndex
  std::vector<HiddenLid> hidden;
  /// What the switches hold, as far as it is known. Its top covers all LIDs, hidden or not.
  ForwardingTables present;
};

/// `ideal` with the frozen tables and the entries for the hidden LIDs as they are now.
Routes overlay_frozen(const Routes& ideal, const Frozen& frozen);

/// The same, and the other entries mended to fit. `ideal` must follow its order. A switch gets no
/// route where the frozen entries leave it none. `keeps_order` tells whether those obey the order.
struct FittedRoutes {
  Routes routes;
  bool keeps_order = true;
};
FittedRoutes fit_to_frozen(const Topology& topology, const Routes& ideal, const Frozen& frozen);

/// Complete routes that differ little from `ideal`, in an order that has the frozen switches last.
/// No route then passes through them, and whatever they send goes up, which any entry may follow.
Routes put_frozen_last(const Topology& topology, const Routes& ideal, const Frozen& frozen);

}  // namespace weft::routing
