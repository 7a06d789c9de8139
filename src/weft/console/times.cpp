#include "weft/console/times.hpp"

#include <array>
#include <ctime>
#include <string>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::console {

std::optional<std::uint64_t> parse_time_span(std::string_view typed) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, std::uint64_t>>(
      {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 24 * 3600}});
  Scanner text(typed);
  const std::optional<std::uint64_t> count = text.decimal();
  for (const auto& [unit, seconds] : kUnits) {
    if (count && *count >> 32U == 0 && equal_ignoring_case(text.rest(), unit))
      return *count * seconds;
  }
  return std::nullopt;
}

std::optional<double> parse_past_time(std::string_view typed, double now) {
  if (const auto span = parse_time_span(typed)) return now - static_cast<double>(*span);
  const std::string text(trimmed(typed));
  if (const auto number = parse_number(text)) return static_cast<double>(*number);
  for (const char* format : {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"}) {
    std::tm parts{.tm_isdst = -1};
    const char* end = strptime(text.c_str(), format, &parts);
    if (end == text.c_str() + text.size()) return static_cast<double>(std::mktime(&parts));
  }
  return std::nullopt;
}

}  // namespace weft::console
