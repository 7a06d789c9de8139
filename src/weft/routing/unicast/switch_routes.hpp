#pragma once

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"

namespace weft::routing {

/// Gives shortest routes to the LIDs that carry no weight: switches and their aggregation nodes.
/// An entry that is among the shortest already stays.
void route_switches(const SwitchGraph& graph, const SwitchOrder& order, ForwardingTables& tables);

}  // namespace weft::routing
