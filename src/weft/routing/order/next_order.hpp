#pragma once

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/routing/order/switch_order.hpp"

namespace weft::routing {

// The order of the switches after a change. `settled` is what remains of the previous one.

/// The previous order with the new switches fitted in, unless a fresh one is clearly better.
SwitchOrder order_after_growth(const SwitchGraph& graph, std::span<const Vertex> settled);

/// The previous order, with a way up for every switch. If that forbids routes between hosts that
/// still work under `tables`, and another order allows them all, it is the other.
SwitchOrder order_after_loss(const Topology& topology, const SwitchGraph& graph,
                             const ForwardingTables& tables, std::span<const Vertex> settled);

}  // namespace weft::routing
