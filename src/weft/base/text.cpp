#include "weft/base/text.hpp"

#include <arpa/inet.h>
#include <endian.h>

#include <array>
#include <charconv>

namespace weft {

std::string printable(std::string_view untrusted) {
  const std::size_t first = untrusted.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  std::string text(untrusted.substr(first, untrusted.find_last_not_of(' ') + 1 - first));
  for (char& c : text) {
    if (c < ' ' || c > '~' || c == '"' || c == '\\') c = '?';
  }
  return text;
}

std::string count_of(std::uint64_t count, std::string_view one, std::string_view many) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3;) digits.insert(end -= 3, 1, ',');
  return fmt::format("{} {}", digits, count == 1 ? one : many);
}

std::string count_of(std::uint64_t count, std::string_view one) {
  return count_of(count, one, fmt::format("{}s", one));
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [stop, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, hex ? 16 : 10);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string to_string(const Gid& gid) {
  const std::array halves{htobe64(gid.prefix), htobe64(gid.guid.value)};
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, halves.data(), text.data(), text.size());
}

std::optional<Gid> parse_gid(std::string_view text) {
  std::array<std::uint64_t, 2> halves{};
  if (inet_pton(AF_INET6, std::string(text).c_str(), halves.data()) != 1) return std::nullopt;
  return Gid{be64toh(halves[0]), Guid(be64toh(halves[1]))};
}

}  // namespace weft
