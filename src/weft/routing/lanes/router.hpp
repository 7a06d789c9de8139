#pragma once

#include <optional>

#include "weft/routing/repair/repair.hpp"

namespace weft::routing {

// In all of these, `lanes` is a map of lanes_by_input(), or is empty.

/// Routes that rely on `lanes`, if those are clearly better than the routes of route(). Otherwise
/// the latter, whose own `lanes` is empty. See docs/lanes.md.
Routes route(const Topology& topology, const fabric::LaneMap& lanes);

/// reroute() for routes of either kind. They change their kind only if the fabric has gained
/// switches, or if the lanes no longer serve.
Repair reroute(const Topology& previous, const Routes& routes, const Topology& topology,
               const fabric::LaneMap& lanes);

/// Routes that rely on `lanes` and keep all that arrives and fits of `tables`, which are for the
/// switches of `topology` and may hold anything. Nothing if that takes too long.
std::optional<Routes> mend_on_lanes(const Topology& topology, const ForwardingTables& tables,
                                    const fabric::LaneMap& lanes);

}  // namespace weft::routing
