#pragma once

// Walks over the cables of an Inventory, from the local port.

#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::discover {

/// What each port of an inventory has seen, packed so that a walk stays within the cache.
class Sightings {
 public:
  explicit Sightings(const fabric::Inventory& inventory);

  fabric::PortRef seen(fabric::PortRef ref) const { return seen_[first_[ref.node] + ref.number]; }

  /// As Inventory::peer().
  fabric::PortRef peer(fabric::PortRef ref) const {
    const fabric::PortRef far = seen(ref);
    return far && seen(far) == ref ? far : fabric::PortRef{};
  }

  bool is_switch(fabric::NodeIndex node) const { return is_switch_[node]; }

 private:
  std::vector<std::uint32_t> first_;  // by node
  std::vector<bool> is_switch_;
  std::vector<fabric::PortRef> seen_;
};

/// By node: whether believed cables join it to the local port.
std::vector<bool> find_joined(const fabric::Inventory& inventory, const Sightings& sightings);

/// Gives each switch a shortest path through switches that answer, or none.
void update_paths(fabric::Inventory& inventory, const Sightings& sightings);

/// Whether find_joined() and update_paths() would find what they found for `before`.
bool keeps_paths(const fabric::Inventory& before, const fabric::Inventory& now);

}  // namespace weft::discover
