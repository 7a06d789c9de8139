#pragma once

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// Routes each further LID of an LMC range again, away from the links of the range's lower LIDs
/// where an equally short way has room. `further` is in the order of SwitchGraph::destinations(),
/// and route_hosts() has just routed it.
void spread_lmc_ranges(const SwitchGraph& graph, const SwitchOrder& order,
                       std::span<const Destination> further, Routes& routes);

}  // namespace weft::routing
