#pragma once

// Walks over the cables of an Inventory, from the local port.

#include <functional>
#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::discover {

/// Which nodes are joined to the local port by cables that `is_good` accepts, named by the near
/// end.
std::vector<bool> find_joined(const fabric::Inventory& inventory,
                              const std::function<bool(fabric::PortRef)>& is_good);

/// Gives each switch a shortest directed path that avoids trouble, or none. Returns for each node
/// the port out of which its path takes the last hop.
std::vector<fabric::PortRef> update_paths(fabric::Inventory& inventory);

}  // namespace weft::discover
