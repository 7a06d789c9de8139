#pragma once

#include "weft/base/result.hpp"
#include "weft/console/view.hpp"

namespace weft::console {

/// Fails if the routes, to do without `part`, would fall back on something drained earlier, which
/// someone may be unplugging. The view must have a subnet.
Result<void> check_drain(const View& view, const diag::Place& part);

}  // namespace weft::console
