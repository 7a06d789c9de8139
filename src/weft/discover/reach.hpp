#pragma once

// Walks over the cables of an Inventory, from the local port.

#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::discover {

/// What each port of an inventory has seen, packed so that a walk stays within the cache.
class Sightings {
 public:
  explicit Sightings(const Inventory& inventory);

  PortRef seen(PortRef ref) const { return seen_[first_[ref.node] + ref.number]; }

  /// As Inventory::peer().
  PortRef peer(PortRef ref) const {
    const PortRef far = seen(ref);
    return far && seen(far) == ref ? far : PortRef{};
  }

  bool is_switch(NodeIndex node) const { return is_switch_[node]; }

 private:
  std::vector<std::uint32_t> first_;  // by node
  std::vector<bool> is_switch_;
  std::vector<PortRef> seen_;
};

/// By node: whether believed cables join it to the local port.
std::vector<bool> find_joined(const Inventory& inventory, const Sightings& sightings);

/// Gives each switch a shortest path through switches that answer, or none.
void update_paths(Inventory& inventory, const Sightings& sightings);

/// Whether find_joined() and update_paths() would find what they found for `before`.
bool keeps_paths(const Inventory& before, const Inventory& now);

}  // namespace weft::discover
