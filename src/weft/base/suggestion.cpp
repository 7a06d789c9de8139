#include "weft/base/suggestion.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <tuple>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft {
namespace {

/// Keystrokes from `typed` to `name`, and to the beginning of `name` that is nearest. Swapping
/// two neighbours is one.
std::pair<std::size_t, std::size_t> keystrokes(std::string_view typed, std::string_view name) {
  std::vector<std::size_t> row(name.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  const auto same = [&](std::size_t key, std::size_t letter) {
    return to_lower(typed[key - 1]) == to_lower(name[letter - 1]);
  };
  for (std::size_t key = 1; key <= typed.size(); ++key) {
    two_above.swap(above);
    above.swap(row);
    row[0] = key;
    for (std::size_t i = 1; i < row.size(); ++i) {
      row[i] = std::min({above[i - 1] + (same(key, i) ? 0 : 1), above[i] + 1, row[i - 1] + 1});
      const bool is_swapped = key > 1 && i > 1 && same(key, i - 1) && same(key - 1, i);
      if (is_swapped) row[i] = std::min(row[i], two_above[i - 2] + 1);
    }
  }
  return {row.back(), *std::ranges::min_element(row)};
}

/// A bit for each letter, in either case. Other characters share those bits, which only makes two
/// texts look nearer.
std::uint32_t characters_in(std::string_view text) {
  std::uint32_t bits = 0;
  for (const char c : text) bits |= std::uint32_t{1} << (c & 31U);
  return bits;
}

}  // namespace

std::vector<std::string_view> nearest_names(std::string_view typed,
                                            std::span<const std::string_view> names,
                                            std::size_t most) {
  constexpr std::size_t kLongestName = 128;
  if (typed.empty() || typed.size() > kLongestName) return {};
  const std::size_t tolerated = std::min<std::size_t>((typed.size() + 1) / 3, 3);

  std::vector<std::tuple<std::size_t, std::size_t, std::string_view>> near;
  const std::uint32_t needed = characters_in(typed);
  for (const std::string_view name : names) {
    // Each character that a name lacks takes a keystroke. That rules out most names cheaply.
    const auto lacking = [&](std::string_view text) -> std::size_t {
      return std::popcount(needed & ~characters_in(text));
    };
    if (name.size() + tolerated < typed.size()) continue;
    const std::size_t lacking_in_all = lacking(name);
    if (lacking_in_all > tolerated) continue;
    const bool is_inside =
        lacking_in_all == 0 && !std::ranges::search(name, typed, {}, to_lower, to_lower).empty();
    if (!is_inside && lacking(name.substr(0, typed.size() + tolerated)) > tolerated) continue;
    const auto [to_whole, to_beginning] = keystrokes(typed, name);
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
