#pragma once

#include <optional>

#include "weft/discover/snapshot.hpp"
#include "weft/routing/router.hpp"
#include "weft/sm/apply/table_state.hpp"

namespace weft::sm {

struct FoundRoutes {
  /// The links that carry traffic. Only endports whose routes all arrive have their LIDs.
  Topology topology;
  /// They hold the entries for the other LIDs too, of which a repair keeps those that work.
  routing::Routes routes;
};

/// What is worth keeping of the tables that another manager, or an earlier run, left in a running
/// fabric. There is nothing if no route works, or if those that do can deadlock.
std::optional<FoundRoutes> find_working_routes(const Topology& planned, const Inventory& inventory,
                                               const TableState& tables);

/// The port by which the present route from a switch to `lid` leaves the running links between
/// switches. None if an entry is missing, or the route goes round.
PortRef end_of_route(const discover::Snapshot& snapshot, const TableState& tables, NodeIndex from,
                     Lid lid);

}  // namespace weft::sm
