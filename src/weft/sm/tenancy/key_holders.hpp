#pragma once

// Which ports hold P_Key tables, and what belongs in them. These functions send nothing.

#include <cstddef>
#include <span>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// The adapter's or router's port that a switch port is cabled to, in the plan or not; or none.
PortRef host_behind(const Inventory& inventory, PortRef ref);

inline policy::PortKind kind_of(const Topology& topology, PortRef port) {
  return policy::kind_of(topology.node(port.node).type, port.number);
}

/// How many keys a port's table has room for.
std::size_t key_capacity(const Inventory& inventory, PortRef ref);

/// The port whose table says which partitions an endport is in: the switch port in front of it, if
/// that enforces them. A host can write its own table.
PortRef deciding_port(const Inventory& inventory, PortRef endport);

/// Its table. Empty if that is not known.
inline const std::vector<PKey>& deciding_keys(const Inventory& inventory, PortRef endport) {
  return inventory.port(deciding_port(inventory, endport)).p_keys;
}

struct KeyHolder {
  /// Of the port's table; 0 if it has none that the manager looks after.
  std::size_t capacity = 0;
  std::span<const PKey> keys;
  PKey first;
};

/// A switch port holds the keys of the host behind it and of its virtual ports, which are none if
/// that is left out.
KeyHolder key_holder(const Plan& plan, const Inventory& inventory, PortRef ref);

/// The keys that `endport` still has, against the plan, and can still use on the fabric.
std::vector<PKey> stale_keys(const Plan& plan, const Inventory& inventory, PortRef endport);

/// The same for the virtual ports of an adapter.
std::vector<PKey> stale_virtual_keys(const Plan& plan, const Inventory& inventory,
                                     const VirtualAdapter& adapter);

/// One Active end is enough: its first packet activates the other.
bool is_on_running_link(const Inventory& inventory, PortRef ref);

}  // namespace weft::sm
