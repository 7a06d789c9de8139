#pragma once

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// Routes those of the destinations that are hosts, over the least loaded links, and adds their
/// load.
void route_hosts(const SwitchGraph& graph, const SwitchOrder& order,
                 std::span<const Destination> destinations, Routes& routes);

/// Moves those routes to hosts that could be shorter or clearly less crowded. `routes` must be
/// complete, and agree with the order.
void rebalance_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes);

}  // namespace weft::routing
