#pragma once

#include "weft/routing/router.hpp"

namespace weft::routing {

struct Repair {
  Routes routes;

  /// Some cable now goes up that went down before. Routes that this forbids have moved although
  /// they worked, and writing the tables may have to pause them.
  bool order_changed = false;

  /// Cables were added or changed their rate, so working routes have moved to where there is room.
  bool rebalanced = false;
};

/// Routes for `topology` that differ little from `routes`, which were made for `previous`.
/// Switches are matched by GUID, and anything may have changed. The result is as complete and as
/// safe as that of route().
///
/// If cables or endports were only lost, an entry whose whole route works stays, unless the order
/// changed or a broken route has no other way.
Repair reroute(const Topology& previous, const Routes& routes, const Topology& topology);

/// Makes tables that were found in a fabric the starting point for reroute(), without changing
/// them. They should have been verified. If they are routes of any order, such an order is found.
/// If not, `follows_order` is false, and the first repair that needs a new route moves more.
Routes adopt(const Topology& topology, ForwardingTables tables);

/// The tables of `previous`, arranged for the switches of `topology`, and cut or padded to
/// `top_lid`. A new switch has no routes.
ForwardingTables carry_over(const Topology& previous, const ForwardingTables& tables,
                            const Topology& topology, Lid top_lid);

}  // namespace weft::routing
