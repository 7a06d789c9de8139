#pragma once

#include "weft/routing/order/switch_order.hpp"

namespace weft::routing {

/// The order for a fabric that has none yet: that of choose_order(), improved by annealing where
/// it forbids much, as in a dragonfly.
SwitchOrder fresh_order(const SwitchGraph& graph, const TurnWeights& weights);

}  // namespace weft::routing
