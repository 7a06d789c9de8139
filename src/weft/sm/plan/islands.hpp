#pragma once

#include <set>
#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::sm {

/// Which ports can exchange packets: those of one switch can, but not those of one adapter.
class Islands {
 public:
  /// Cables at the switches in `apart` are left to join(). The topology must outlive this.
  explicit Islands(const Topology& topology, const std::set<NodeIndex>& apart = {});

  fabric::PortIndex island_of(PortRef ref);
  /// Returns whether the two were apart.
  bool join(PortRef a, PortRef b);

 private:
  const Topology& topology_;
  std::vector<fabric::PortIndex> parent_;
};

/// By node: whether a packet from `start` can get there.
std::vector<bool> nodes_joined_to(const Topology& topology, PortRef start);

/// `topology` with only the links that are Active.
Topology running_links(const Topology& topology, const Inventory& inventory);

}  // namespace weft::sm
