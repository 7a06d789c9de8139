#pragma once

// What is derived from a fabric either follows a change of these kinds, at a cost that is in
// proportion to it, or declines and is rebuilt. A rebuild is a pass over the extent of everything.

#include <optional>
#include <vector>

#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// Some nodes of a topology. Each list is in order.
struct Extent {
  Extent() = default;
  /// All of them.
  explicit Extent(const Topology& topology);
  Extent(const Topology& topology, std::vector<NodeIndex> some);

  std::vector<NodeIndex> nodes;
  std::vector<NodeIndex> switches;
  std::vector<PortRef> endports;
};

/// Both ends of the trunks that only `before` has, if the two differ in nothing else. It is quick
/// if one was built from the other.
std::optional<std::vector<PortRef>> lost_trunks(const Topology& before, const Topology& after);

/// The ends of the trunks of `after` that `before` lacks, or has at another rate. Anything else may
/// differ too: switches are matched by GUID.
std::vector<PortRef> gained_trunks(const Topology& before, const Topology& after);

Topology without_cables(const Topology& topology, std::span<const PortRef> ends);

}  // namespace weft::fabric
