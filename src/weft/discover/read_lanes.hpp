#pragma once

#include <functional>
#include <set>

#include "weft/discover/courier.hpp"
#include "weft/discover/snapshot.hpp"
#include "weft/fabric/lane_map.hpp"

namespace weft::discover {

/// Queues the reading of the SL-to-VL tables for the links between switches, or for `only` these
/// exits. A link with a table that is not read, or with one lane, has all on lane 0. `done` is as
/// for Courier::then().
void read_lane_tables(Courier& courier, const Snapshot& snapshot,
                      std::function<void(fabric::LaneMap)> done, std::set<PortRef> only = {});

}  // namespace weft::discover
