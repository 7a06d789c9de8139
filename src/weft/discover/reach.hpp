#pragma once

// Walks over the cables of an Inventory, from the local port.

#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::discover {

/// By node: whether believed cables join it to the local port.
std::vector<bool> find_joined(const fabric::Inventory& inventory);

/// Gives each switch a shortest directed path that avoids trouble, or none. Returns for each node
/// the port out of which its path takes the last hop.
std::vector<fabric::PortRef> update_paths(fabric::Inventory& inventory);

}  // namespace weft::discover
