#pragma once

#include <optional>
#include <set>
#include <vector>

#include "weft/fabric/delta.hpp"
#include "weft/fabric/fault.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/fabric/virtual_ports.hpp"

namespace weft::discover {

/// A live fabric as one discovery left it. The two parts share one numbering of nodes.
///
/// Silent is not absent: a node that stops answering stays for as long as its link stays Active.
struct Snapshot {
  Topology topology;
  Inventory inventory;
  /// Silent nodes, malformed replies and duplicate GUIDs.
  std::vector<Fault> faults;

  /// If it follows an earlier snapshot: both ends of the trunks that it has lost. Nothing else has
  /// changed then that a plan depends on.
  std::optional<std::vector<PortRef>> lost_trunks;
  /// The nodes that were read again if it follows, and otherwise all.
  fabric::Extent changed;

  /// Whoever reads them fills this in. It may have adapters that are not in the topology.
  std::shared_ptr<const fabric::VirtualAdapters> virtual_adapters = fabric::no_virtual_adapters();
};

/// Keeps the nodes that believed cables join to the local port, and describes what is wrong. It
/// follows `previous`, from which the survey must have started, if it can.
Snapshot assemble_snapshot(Inventory inventory, const Snapshot* previous = nullptr);

/// Brings the topology up to date with the LIDs that these nodes have acknowledged, so that the
/// next snapshot can follow it. Returns false if their replies show a link at another rate.
bool catch_up_with_writes(Snapshot& snapshot, const fabric::Extent& written);

/// The ports that lead to a duplicate GUID or to malformed replies.
std::set<Place> find_oddities(const Snapshot& snapshot);

}  // namespace weft::discover
