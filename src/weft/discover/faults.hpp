#pragma once

#include <string>
#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::discover {

/// Puts the troubles of an inventory into words. The same trouble always gives the same line.
std::vector<std::string> describe_faults(const fabric::Topology& topology,
                                         const fabric::Inventory& inventory);

}  // namespace weft::discover
