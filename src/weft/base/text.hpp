#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/base/ids.hpp"
#include "weft/base/result.hpp"

namespace weft {

/// Makes untrusted bytes inert: trimmed, printable ASCII with no quote and no backslash.
/// Every other byte becomes '?'.
std::string printable(std::string_view untrusted);

/// "1 switch", "5,007 switches".
std::string count_of(std::uint64_t count, std::string_view one, std::string_view many);
std::string count_of(std::uint64_t count, std::string_view one);

/// The whole of `text` as a decimal number, or a hexadecimal one after "0x".
std::optional<std::uint64_t> parse_number(std::string_view text);

/// In IPv6 notation.
std::string to_string(const Gid& gid);
std::optional<Gid> parse_gid(std::string_view text);

/// `return fail("{} is down", name);` in a function that returns a Result.
template <class... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

/// Passes on the error of a failed Result of another type.
template <class T>
tl::unexpected<Error> fail(const Result<T>& failed) {
  return tl::unexpected(failed.error());
}

struct PlainFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
};

}  // namespace weft

template <>
struct fmt::formatter<weft::Guid> : weft::PlainFormatter {
  static auto format(weft::Guid guid, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{:#018x}", guid.value);
  }
};

template <>
struct fmt::formatter<weft::Lid> : weft::PlainFormatter {
  static auto format(weft::Lid lid, fmt::format_context& context) {
    return weft::is_multicast(lid) ? fmt::format_to(context.out(), "{:#06x}", lid.value)
                                   : fmt::format_to(context.out(), "{}", lid.value);
  }
};

template <>
struct fmt::formatter<weft::PKey> : weft::PlainFormatter {
  static auto format(weft::PKey key, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{:#06x}", key.value);
  }
};

template <>
struct fmt::formatter<weft::Gid> : weft::PlainFormatter {
  static auto format(const weft::Gid& gid, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{}", weft::to_string(gid));
  }
};
