#pragma once

#include "weft/fabric/topology.hpp"

namespace weft::diag {

/// Whether directed routes from some switch reach all that is cabled to it. If not, no manager can
/// bring up the whole fabric.
bool is_within_directed_reach(const Topology& topology);

}  // namespace weft::diag
