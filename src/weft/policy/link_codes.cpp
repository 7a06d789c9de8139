#include "weft/policy/link_codes.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "weft/policy/syntax.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::policy {
namespace {

bool is_amount(std::string_view text, double amount,
               std::initializer_list<std::string_view> units) {
  Scanner rest(text);
  if (!rest.take(fmt::format("{:g}", amount))) return false;
  return std::ranges::any_of(
      units, [&](std::string_view unit) { return equal_ignoring_case(rest.rest(), unit); });
}

std::optional<std::uint8_t> find_rate(std::string_view text,
                                      std::initializer_list<std::string_view> units) {
  for (std::uint64_t code = kRateCodes.least; code <= kRateCodes.most; ++code) {
    if (is_amount(text, mbps_of(static_cast<wire::Rate>(code)) / 1000.0, units)) return code;
  }
  return std::nullopt;
}

}  // namespace

Result<wire::Mtu> read_mtu(std::string_view text, std::string_view what) {
  const std::optional<std::uint64_t> number = parse_number(text);
  for (std::uint64_t code = kMtuCodes.least; code <= kMtuCodes.most; ++code) {
    const auto mtu = static_cast<wire::Mtu>(code);
    const std::uint64_t bytes = bytes_in(mtu);
    if (number == code || number == bytes || is_amount(text, bytes, {"B", "byte", "bytes"}) ||
        is_amount(text, bytes / 1024.0, {"K", "KB", "KiB"}))
      return mtu;
  }
  return fail("{} must be 256, 512, 1024, 2048 or 4096 bytes, or a code from 1 to 5, and not {}.",
              what, quoted(text));
}

Result<std::uint8_t> read_rate(std::string_view text, std::string_view what) {
  if (const auto code = find_rate(text, {"G", "Gb", "Gb/s", "Gb/sec", "Gbps", "Gbit", "Gbit/s"}))
    return *code;
  if (const auto link = wire::parse_link_rate(text); link && link->nominal_gbps() > 0)
    return static_cast<std::uint8_t>(wire::rate_of(*link));
  const std::optional<std::uint64_t> number = parse_number(text);
  if (number && *number >= kRateCodes.least && *number <= kRateCodes.most) {
    return read_number(text, what).map([](std::uint64_t code) -> std::uint8_t { return code; });
  }
  if (find_rate(text, {""})) {
    return fail("{} without a unit is a code from 2 to 24. For {} Gb/s, write {}G.", what, text,
                text);
  }
  return fail(
      "{} must be a rate of InfiniBand, such as 100G or 4xEDR, or a code from 2 to 24, and "
      "not {}.",
      what, quoted(text));
}

}  // namespace weft::policy
