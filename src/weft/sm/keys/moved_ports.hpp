#pragma once

#include <map>
#include <vector>

#include "weft/sm/keys/neighbor_ledger.hpp"

namespace weft::sm {

/// For each link that is up and has never answered: the ports that may be at its far end, the
/// likeliest first.
///
/// Trying a port's key shows that key to whoever is there, and any host can play dead. So a link
/// whose last occupant has not turned up elsewhere gets only ports that have themselves been
/// displaced, and a host's link gets no switch.
std::map<PortRef, std::vector<Guid>> guess_moved_ports(const Inventory& inventory,
                                                       const NeighborLedger& ledger);

}  // namespace weft::sm
