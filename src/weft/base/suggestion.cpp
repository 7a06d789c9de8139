#include "weft/base/suggestion.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft {
namespace {

/// Keystrokes from `typed` to `name`, and to the beginning of `name` that is nearest.
std::pair<std::size_t, std::size_t> keystrokes(std::string_view typed, std::string_view name) {
  std::vector<std::size_t> row(name.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char key : typed) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (to_lower(key) == to_lower(name[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return {row.back(), *std::ranges::min_element(row)};
}

}  // namespace

std::vector<std::string_view> nearest_names(std::string_view typed,
                                            std::span<const std::string_view> names,
                                            std::size_t most) {
  constexpr std::size_t kLongestName = 128;
  if (typed.empty() || typed.size() > kLongestName) return {};
  const std::size_t tolerated = std::min<std::size_t>((typed.size() + 1) / 3, 3);

  std::vector<std::tuple<std::size_t, std::size_t, std::string_view>> near;
  for (const std::string_view name : names) {
    const auto [to_whole, to_beginning] = keystrokes(typed, name);
    const bool is_inside = !std::ranges::search(name, typed, {}, to_lower, to_lower).empty();
    const std::size_t distance = is_inside ? 0 : to_beginning;
    if (distance <= tolerated) near.emplace_back(distance, to_whole, name);
  }
  std::ranges::sort(near);

  std::vector<std::string_view> best;
  for (const auto& [distance, to_whole, name] : near) {
    if (best.size() == most || distance > std::get<0>(near.front())) break;
    if (best.empty() || best.back() != name) best.push_back(name);
  }
  return best;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names) {
  std::string text;
  for (const std::string_view name : nearest_names(typed, names)) {
    text += fmt::format("{} \"{}\"", text.empty() ? " Did you mean" : " or", printable(name));
  }
  return text.empty() ? text : text + '?';
}

}  // namespace weft
