#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return to_lower(x) == to_lower(y); });
}

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Takes one line apart from the left. Blanks between the parts do not matter, nor does case.
/// A call that finds nothing takes nothing.
class Scanner {
 public:
  explicit Scanner(std::string_view line) : rest_(trimmed(line)) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool sees(std::string_view text) const {
    return equal_ignoring_case(rest_.substr(0, text.size()), text);
  }

  bool take(std::string_view text) {
    if (!sees(text)) return false;
    advance(text.size());
    return true;
  }

  std::optional<std::uint64_t> decimal() { return digits(0, 10); }
  /// With or without "0x".
  std::optional<std::uint64_t> hexadecimal() { return digits(sees("0x") ? 2 : 0, 16); }
  /// Decimal, or hexadecimal after "0x".
  std::optional<std::uint64_t> number() { return sees("0x") ? hexadecimal() : decimal(); }

  /// Up to the next blank.
  std::string_view word() {
    return advance(std::find_if(rest_.begin(), rest_.end(), is_blank) - rest_.begin());
  }

  /// What stands before the next `end`, which is taken too.
  std::optional<std::string_view> until(std::string_view end) {
    const std::size_t length = rest_.find(end);
    if (length == std::string_view::npos) return std::nullopt;
    return advance(length + end.size()).substr(0, length);
  }

 private:
  std::string_view advance(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    while (length < rest_.size() && is_blank(rest_[length])) ++length;
    rest_.remove_prefix(length);
    return taken;
  }

  std::optional<std::uint64_t> digits(std::size_t skip, int base) {
    std::uint64_t value = 0;
    const char* start = rest_.data();
    const auto [stop, error] = std::from_chars(start + skip, start + rest_.size(), value, base);
    if (error != std::errc()) return std::nullopt;
    advance(stop - start);
    return value;
  }

  std::string_view rest_;
};

}  // namespace weft
