#pragma once

#include <string_view>

#include "weft/base/result.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// Makes a standard fabric, without LIDs. docs/fabrics.md lists the parameters.
///
///     fat-tree:radix=36,leaves=36      two levels, 648 hosts
///     fat-tree:radix=36,pods=6         three levels, 1,944 hosts
///     torus:dims=6x6x6,hosts=4
///     dragonfly:switches=8,hosts=4,global=4
///     dragonfly+:radix=32,groups=9
///     irregular:switches=128,hosts=8,rings=4
///
/// Each also takes fail=PERCENT, seed=N and rate=4xHDR. Switches are called leaf0, spine0, core0
/// or switch0, and hosts "node0 mlx5_0".
Result<Topology> generate_fabric(std::string_view shape);

/// Whether `text` was meant as a shape, right or wrong, and not as the name of a file.
bool looks_like_shape(std::string_view text);

}  // namespace weft::fabric
