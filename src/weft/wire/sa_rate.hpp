#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/link_rate.hpp"

namespace weft::wire {

/// The rate in a path or multicast record. The codes are not in order of speed: compare mbps_of().
enum class Rate : std::uint8_t {
  gbps_2_5 = 2,
  gbps_10,
  gbps_30,
  gbps_5,
  gbps_20,
  gbps_40,
  gbps_60,
  gbps_80,
  gbps_120,
  gbps_14,
  gbps_56,
  gbps_112,
  gbps_168,
  gbps_25,
  gbps_100,
  gbps_200,
  gbps_300,
  gbps_28,
  gbps_50,
  gbps_400,
  gbps_600,
  gbps_800,
  gbps_1200,
};

/// "2.5 Gb/s", or nothing if the code is not a known one.
std::string_view name_of(Rate rate);

/// 0 if the code is not a known one.
std::uint32_t mbps_of(Rate rate);

/// The fastest rate that does not exceed `mbps`, and never less than 2.5 Gb/s. Codes were added in
/// order, so `newest` leaves out those that older hosts do not know.
Rate rate_at_most(std::uint32_t mbps, Rate newest = Rate::gbps_1200);

inline Rate rate_of(LinkRate link) {
  return rate_at_most(static_cast<std::uint32_t>(link.nominal_gbps() * 1000));
}

inline Rate slower(Rate a, Rate b) { return mbps_of(b) < mbps_of(a) ? b : a; }

}  // namespace weft::wire
