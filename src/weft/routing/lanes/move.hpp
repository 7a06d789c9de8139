#pragma once

#include <span>

#include "weft/routing/graph/host_traffic.hpp"
#include "weft/routing/write_schedule.hpp"

namespace weft::routing {

/// Brings `tables` nearer to `wanted` without touching a packet between hosts, and adds those steps
/// to `schedule`. Returns whether another call may get further.
///
/// First it clears the old entries that no host uses. Then an entry is written only after the new
/// route beyond it, so a packet follows old entries and then new ones. It writes only those whose
/// waits fit in one graph without a cycle with all others that can arise meanwhile.
bool move_on_lanes(const HostTraffic& traffic, const fabric::LaneMap& lanes,
                   std::span<const LinkIndex> multicast_links, const ForwardingTables& wanted,
                   ForwardingTables& tables, WriteSchedule& schedule);

}  // namespace weft::routing
