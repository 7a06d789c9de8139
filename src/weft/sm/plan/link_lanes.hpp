#pragma once

#include "weft/discover/snapshot.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/sm/settings.hpp"

namespace weft::sm {

/// The map for as many lanes, up to `wanted`, as each link will have once it runs. For one lane,
/// the empty map.
///
/// It covers all cables that were found, as old routes may still use those that a plan does
/// without.
fabric::LaneMap lanes_on_offer(const discover::Snapshot& snapshot, const Settings& settings,
                               unsigned wanted);

}  // namespace weft::sm
