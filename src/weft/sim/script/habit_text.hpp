#pragma once

#include <string_view>

#include "weft/base/result.hpp"
#include "weft/sim/devices/habits.hpp"

namespace weft::sim {

/// Applies one word such as "refuses-lifetime", "down-time=2s" or "set:0x15=4ms".
Result<void> read_habit(Habits& habits, std::string_view word);

}  // namespace weft::sim
