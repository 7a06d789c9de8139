#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "weft/fabric/multicast_table.hpp"

namespace weft::routing {

/// Each list may be empty, for no limit.
struct MulticastLimits {
  /// By SwitchIndex: how many entries, from the first, can be changed. The rest stay as they are.
  std::vector<std::size_t> writable;
  /// By PortIndex. A link that is too narrow or too slow for a group is its last resort.
  std::vector<wire::Mtu> mtus;
  /// Sorted: ports by which no branch may go on from a switch that cannot be written to, such as
  /// those that lead to a switch by a cable which the topology lacks.
  std::vector<PortRef> leaks;
};

/// A tree for each audience that has a receiver, on top of the routes that obey `order`.
///
/// A packet enters a tree anywhere, so every turn between two of a switch's tree links is taken.
/// Here no switch has more than one tree link that goes up. So no turn leads from down to up, which
/// is the one rule that keeps the unicast routes free of credit loops too. Clearing bits takes
/// turns away and adds none: any part of these trees is as safe as the whole.
///
/// The rule also holds for the copies that a switch sends by a table which cannot be written.
///
/// Every branch of `present` that obeys the rule and still leads to a member is kept. Others are
/// added by the fewest hops, over the switches that carry the fewest branches.
fabric::MulticastTrees route_multicast(const Topology& topology, std::span<const Guid> order,
                                       const fabric::Audiences& audiences,
                                       const fabric::MulticastTrees& present = {},
                                       const MulticastLimits& limits = {});

}  // namespace weft::routing
