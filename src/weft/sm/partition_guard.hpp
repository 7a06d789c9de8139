#pragma once

#include <functional>

#include "weft/discover/courier.hpp"
#include "weft/discover/snapshot.hpp"

namespace weft::sm {

/// Reads the first P_Keys of every running endport, and reports each one that is anything but a
/// full member of the default partition alone. Only a partition file can have made it so.
void find_partitioned_ports(discover::Courier& courier, const discover::Snapshot& snapshot,
                            const std::function<void(fabric::PortRef)>& on_found);

}  // namespace weft::sm
