#include "weft/console/tenants/host_list.hpp"

#include <fmt/format.h>

#include <map>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::console {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kLongestListedName = 256;

tl::unexpected<Error> too_many_hosts() {
  return fail("a list names at most {}", count_of(kMostListedHosts, "host"));
}

/// What stands between the brackets.
Result<Names> expand_ranges(std::string_view ranges) {
  Names numbers;
  Scanner text(ranges);
  do {
    const std::size_t width =
        std::min(text.rest().find_first_not_of("0123456789"), text.rest().size());
    const std::optional<std::uint64_t> first = text.decimal();
    const std::optional<std::uint64_t> last = text.take("-") ? text.decimal() : first;
    if (!first || !last || *last < *first || width > kLongestListedName) return Names();
    if (*last - *first >= kMostListedHosts - numbers.size()) return too_many_hosts();
    for (std::uint64_t step = 0; step <= *last - *first; ++step)
      numbers.push_back(fmt::format("{:0{}}", *first + step, width));
  } while (text.take(","));
  return text.at_end() ? numbers : Names();
}

/// Takes one name, with all its brackets, from the front of `list`.
Result<Names> expand_first(std::string_view& list) {
  Names names{""};
  for (;;) {
    const std::size_t end = std::min(list.find_first_of("[,\r\n"), list.size());
    if (names.back().size() + end > kLongestListedName)
      return fail("a name has at most {} bytes", kLongestListedName);
    for (std::string& name : names) name += list.substr(0, end);
    const bool has_range = list.substr(end).starts_with('[');
    list.remove_prefix(std::min(end + 1, list.size()));
    if (!has_range) return names;

    const std::size_t close = list.find(']');
    Result<Names> numbers =
        close != std::string_view::npos ? expand_ranges(list.substr(0, close)) : Names();
    if (!numbers) return numbers;
    if (numbers->empty()) {
      return fail("after \"{}[\" come numbers and rising ranges, and then ']', as in gpu[01-16,20]",
                  printable(names.front()));
    }
    list.remove_prefix(close + 1);
    if (names.size() * numbers->size() > kMostListedHosts) return too_many_hosts();
    for (const std::string& start : std::exchange(names, {})) {
      for (const std::string& number : *numbers) names.push_back(start + number);
    }
  }
}

/// By their width, and then their value.
using Numbers = std::set<std::pair<std::size_t, std::uint64_t>>;

std::string compress_numbers(const Numbers& numbers) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const auto [width, first] = *next++;
    const auto digits = [width = width](std::uint64_t number) {
      return fmt::format("{:0{}}", number, width);
    };
    std::uint64_t last = first;
    while (next != numbers.end() && *next == std::pair(digits(last + 1).size(), last + 1))
      last = next++->second;
    ranges.push_back(last == first ? digits(first) : digits(first) + '-' + digits(last));
  }
  return numbers.size() == 1 ? ranges.front() : fmt::format("[{}]", fmt::join(ranges, ","));
}

}  // namespace

std::string compress_host_list(const std::set<std::string_view>& names) {
  constexpr std::size_t kMostDigits = 9;
  std::vector<std::string> parts;
  std::map<std::string_view, Numbers> by_stem;
  for (const std::string_view name : names) {
    const std::size_t stem = name.find_last_not_of("0123456789") + 1;
    const std::size_t width = name.size() - stem;
    if (stem == 0 || width == 0 || width > kMostDigits) {
      parts.emplace_back(name);
    } else {
      by_stem[name.substr(0, stem)].emplace(width,
                                            Scanner(name.substr(stem)).decimal().value_or(0));
    }
  }
  for (const auto& [stem, numbers] : by_stem)
    parts.push_back(std::string(stem) + compress_numbers(numbers));
  std::ranges::sort(parts);
  return fmt::format("{}", fmt::join(parts, ","));
}

Result<std::vector<std::string>> expand_host_list(std::string_view list) {
  Names all;
  while (!list.empty()) {
    Result<Names> names = expand_first(list);
    if (!names) return names;
    for (const std::string& name : *names) {
      if (!trimmed(name).empty()) all.emplace_back(trimmed(name));
    }
    if (all.size() > kMostListedHosts) return too_many_hosts();
  }
  return all;
}

}  // namespace weft::console
