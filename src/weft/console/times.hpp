#pragma once

// Times as an operator types them. Results are in seconds.

#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::console {

/// "90s", "15m", "12h" or "7d".
std::optional<std::uint64_t> parse_time_span(std::string_view typed);

/// Such a span before `now`; "2024-05-17", perhaps with "09:30" or "09:30:00", in local time; or
/// seconds since 1970.
std::optional<double> parse_past_time(std::string_view typed, double now);

}  // namespace weft::console
