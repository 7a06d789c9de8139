#pragma once

#include "weft/routing/router.hpp"
#include "weft/routing/switch_graph.hpp"
#include "weft/routing/switch_order.hpp"

namespace weft::routing {

/// Routes the LIDs of all hosts, spreading their load. `routes` has its sizes, and no load yet.
void route_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes);

/// Moves those routes to hosts that could be shorter or clearly less crowded. `routes` must be
/// complete, and agree with the order.
void rebalance_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes);

/// The hosts' LIDs in the order in which they are routed.
std::vector<Destination> hosts_in_routing_order(const SwitchGraph& graph);

}  // namespace weft::routing
