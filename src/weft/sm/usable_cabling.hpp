#pragma once

#include <vector>

#include "weft/sm/plan.hpp"

namespace weft::sm {

/// `topology` without the excluded cables. Its nodes keep their numbers.
fabric::Topology usable_cabling(const fabric::Topology& topology, const Exclusions& exclusions);

/// By node: whether a packet from `start` can get there.
std::vector<bool> nodes_joined_to(const fabric::Topology& topology, fabric::PortRef start);

/// Whether two topologies have the same nodes in the same order, cables, rates and LIDs.
bool same_routing_problem(const fabric::Topology& a, const fabric::Topology& b);

}  // namespace weft::sm
