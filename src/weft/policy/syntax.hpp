#pragma once

// What the readers of this layer have in common. Their errors are causes, without file and line.

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::policy {

inline constexpr std::uint64_t kMaxFileBytes = std::uint64_t{64} << 20U;

struct Bounds {
  std::uint64_t least = 0;
  std::uint64_t most = std::numeric_limits<std::uint64_t>::max();
};

inline constexpr Bounds kServiceLevels{0, 15};
inline constexpr Bounds kMtuCodes{1, 5};
inline constexpr Bounds kRateCodes{2, 24};

/// Gives `read` each line that is more than a comment, and puts file and line before its error.
template <class Read>
Result<void> for_each_line(LineReader& lines, Read read) {
  while (const auto line = lines.next()) {
    const std::string_view text = trimmed(line->substr(0, line->find('#')));
    if (text.empty()) continue;
    if (const Result<void> done = read(text); !done) return lines.fail("{}", done.error().message);
  }
  return lines.status();
}

/// "file:line: text", for the line last read.
std::string at_line(const LineReader& lines, std::string_view text);

/// A user's text, fit for a message: in quotes, inert and short.
std::string quoted(std::string_view text);

/// The same for a value, but only its first word: what follows may be a key from another line.
std::string quoted_word(std::string_view value);

/// The trimmed parts between separators that are not empty.
std::vector<std::string_view> split(std::string_view text, char separator);

/// `text` before and after its first `separator`, trimmed.
struct Halves {
  std::string_view left;
  std::optional<std::string_view> right;
};
Halves halve(std::string_view text, char separator);

/// Decimal, or hexadecimal after "0x". `what` is the subject of the error.
Result<std::uint64_t> read_number(std::string_view text, std::string_view what, Bounds bounds = {});

/// The same, into a number, identifier or enumeration that `bounds` fit.
template <class T>
Result<void> read_into(T& target, std::string_view text, std::string_view what, Bounds bounds) {
  return read_number(text, what, bounds).map([&](std::uint64_t n) { target = static_cast<T>(n); });
}
template <class T>
Result<void> read_into(std::optional<T>& target, std::string_view text, std::string_view what,
                       Bounds bounds) {
  return read_into(target.emplace(), text, what, bounds);
}

std::string lower_case(std::string_view text);

}  // namespace weft::policy
