#pragma once

#include "weft/console/board.hpp"
#include "weft/orders/merge.hpp"

namespace weft::console {

/// The warning that a decision has given way to another master's.
Event describe_loss(const View& view, const orders::Loss& loss);

}  // namespace weft::console
