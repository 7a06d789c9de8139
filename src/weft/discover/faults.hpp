#pragma once

#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/fabric/inventory.hpp"

namespace weft::discover {

/// Puts the troubles of an inventory into words.
std::vector<Fault> describe_faults(const Topology& topology, const Inventory& inventory);

}  // namespace weft::discover
