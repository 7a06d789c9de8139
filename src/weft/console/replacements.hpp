#pragma once

#include "weft/console/board.hpp"

namespace weft::console {

/// An event for each node of `before` that has given its cable to a new one of its type. Partitions
/// and drains go by GUID, so it says what the new one lacks. The view must have a subnet.
std::vector<Event> list_replacements(const diag::Chart& before, const View& now);

}  // namespace weft::console
