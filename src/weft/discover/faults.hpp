#pragma once

#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/fabric/inventory.hpp"

namespace weft::discover {

using fabric::Fault;

/// Puts the troubles of an inventory into words.
std::vector<Fault> describe_faults(const fabric::Topology& topology,
                                   const fabric::Inventory& inventory);

}  // namespace weft::discover
