#pragma once

#include "weft/fabric/port_groups.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// For the LIDs of hosts, each switch's shortest hops that keep the order of `routes`, whichever
/// way a packet came. So groups and static ports together hold no credit loop on one lane. Routes
/// that follow no order get none. A switch's LIDs stay static once it has `most_groups`.
fabric::PortGroups derive_groups(const Topology& topology, const Routes& routes,
                                 std::size_t most_groups = fabric::SwitchGroups::kMostGroups);

}  // namespace weft::routing
