#pragma once

#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::routing {

struct Routes {
  ForwardingTables tables;

  /// Every switch, first to last. A hop to an earlier switch goes up, and no route goes up after
  /// it has gone down. That is why the tables hold no credit loop; see docs/routing.md.
  std::vector<Guid> order;

  /// False for routes that rely on lanes, and for adopted tables that no order explains.
  bool follows_order = true;

  /// By PortIndex: the routes from a host to a host's LID that leave by each port for another
  /// switch. It saves a repair from reading all the tables.
  std::vector<std::uint32_t> load;

  /// The SL-to-VL tables without which these routes could deadlock. Empty if any will do.
  fabric::LaneMap lanes;
};

/// Routes every LID of every endport from every switch that is cabled to it, with no credit loop on
/// a single lane. The result depends only on cabling, link rates, GUIDs and LIDs.
Routes route(const Topology& topology);

/// The switch ports of the hosts, in the order of the cabling; in a fat tree also those where a
/// host is missing. On an intact fat tree, no two routes share a link when every host sends to the
/// one a fixed number of places further on.
std::vector<PortRef> socket_order(const Topology& topology);

}  // namespace weft::routing
