#include "weft/policy/syntax.hpp"

#include <algorithm>

namespace weft::policy {

std::string at_line(const LineReader& lines, std::string_view text) {
  return lines.fail("{}", text).value().message;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("\"{}{}\"", printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string quoted_word(std::string_view value) {
  const auto* end = std::ranges::find_if(value, [](unsigned char c) { return c <= ' '; });
  return quoted(std::string(value.begin(), end) + (end == value.end() ? "" : " ..."));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (Halves rest{.right = text}; rest.right;) {
    rest = halve(*rest.right, separator);
    if (!rest.left.empty()) parts.push_back(rest.left);
  }
  return parts;
}

Halves halve(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {trimmed(text), std::nullopt};
  return {trimmed(text.substr(0, at)), trimmed(text.substr(at + 1))};
}

Result<std::uint64_t> read_number(std::string_view text, std::string_view what, Bounds bounds) {
  const std::optional<std::uint64_t> number = parse_number(text);
  if (!number) {
    return fail("{} must be a number, in decimal or after 0x, and not {}.", what,
                quoted_word(text));
  }
  if (text.starts_with('0') && *number > 7 && to_lower(text[1]) != 'x') {
    return fail("{} is ambiguous, as OpenSM reads {} as octal. Add 0x, or drop the leading 0.",
                what, quoted(text));
  }
  if (*number < bounds.least || *number > bounds.most) {
    if (bounds.most <= 1'000'000 && bounds.most != 0xFFFF) {
      return fail("{} must be from {} to {}, and not {}.", what, bounds.least, bounds.most, text);
    }
    return fail("{} must be from {:#x} to {:#x}, and not {}.", what, bounds.least, bounds.most,
                text);
  }
  return *number;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), to_lower);
  return lower;
}

}  // namespace weft::policy
