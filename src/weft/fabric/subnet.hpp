#pragma once

#include <memory>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// A managed fabric at one moment, as its manager publishes it. The parts share one
/// numbering of nodes, which the next Subnet may change: remember GUIDs, not indices.
struct Subnet {
  /// The cables in use, and the LIDs. Nodes that are left out lack a cable to the rest.
  std::shared_ptr<const Topology> topology;
  /// Null only in a monitor that has yet to read them.
  std::shared_ptr<const ForwardingTables> tables;
  Inventory inventory;
  /// Null or empty unless the routes rely on lanes.
  std::shared_ptr<const LaneMap> lanes;
};

/// Whether the two have the same endports, in the same states.
bool keeps_endports(const Subnet& before, const Subnet& after);

}  // namespace weft::fabric
