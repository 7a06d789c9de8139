#pragma once

#include <string>
#include <vector>

#include "weft/fabric/inventory.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::diag {

/// A line for each cable of a live fabric that has a link and yet carries no traffic, because one
/// of its ports is not Active. A port that could not be read is not guessed at.
std::vector<std::string> describe_inactive_links(const fabric::Topology& topology,
                                                 const fabric::Inventory& inventory);

}  // namespace weft::diag
