#pragma once

#include <optional>

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// reroute() at a cost that follows the damage: it looks only at the LIDs that crossed a lost
/// trunk. It declines if anything else has changed, or if the order of the switches would have to
/// forbid a route that works.
std::optional<Routes> mend_lost_trunks(const Topology& previous, const Routes& routes,
                                       const Topology& topology, LastingGraph& lasting);

}  // namespace weft::routing
