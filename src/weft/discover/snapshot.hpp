#pragma once

#include <set>
#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::discover {

using fabric::Fault;
using fabric::Place;

/// A live fabric as one discovery left it. The two parts share one numbering of nodes.
///
/// Silent is not absent: a node that stops answering stays for as long as its link stays Active.
struct Snapshot {
  fabric::Topology topology;
  fabric::Inventory inventory;
  /// Silent nodes, malformed replies and duplicate GUIDs.
  std::vector<Fault> faults;
};

/// Keeps the nodes that believed cables join to the local port, and describes what is wrong.
Snapshot assemble_snapshot(fabric::Inventory inventory);

/// The ports at which a node has another's GUID, or sends malformed replies.
std::set<Place> find_oddities(const Snapshot& snapshot);

}  // namespace weft::discover
