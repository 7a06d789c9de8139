#pragma once

#include <set>
#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::sm {

/// Which ports can exchange packets: those of one switch can, but not those of one adapter.
class Islands {
 public:
  /// Cables at the switches in `apart` are left to join(). The topology must outlive this.
  explicit Islands(const fabric::Topology& topology, const std::set<fabric::NodeIndex>& apart = {});

  fabric::PortIndex island_of(fabric::PortRef ref);
  /// Returns whether the two were apart.
  bool join(fabric::PortRef a, fabric::PortRef b);

 private:
  const fabric::Topology& topology_;
  std::vector<fabric::PortIndex> parent_;
};

/// By node: whether a packet from `start` can get there.
std::vector<bool> nodes_joined_to(const fabric::Topology& topology, fabric::PortRef start);

/// `topology` with only the links that are Active.
fabric::Topology running_links(const fabric::Topology& topology,
                               const fabric::Inventory& inventory);

}  // namespace weft::sm
