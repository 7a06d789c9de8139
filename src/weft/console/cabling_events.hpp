#pragma once

#include <set>
#include <vector>

#include "weft/console/board.hpp"

namespace weft::console {

/// What has booted since the earlier chart, and what did so shortly before.
struct RecentBoots {
  const std::set<Place>& fresh;
  const diag::Excuses& earlier;
  TimePoint now;
};

/// A switch that comes, goes or reboots is one event, not one for each of its cables.
std::vector<Event> list_cabling_events(const diag::Chart& before, const diag::Chart& now,
                                       const RecentBoots& boots);

}  // namespace weft::console
