#pragma once

#include <array>
#include <cstdint>

#include "weft/base/ids.hpp"
#include "weft/policy/lanes.hpp"

namespace weft::policy {

/// What opensm.conf sets, under the names that it has there.
struct Options {
  Secret sa_key;  // 0 unless the file has one that is not well known
  std::uint64_t subnet_prefix = kDefaultSubnetPrefix;
  std::uint8_t subnet_timeout = 18;  // also the packet lifetime of paths and groups

  bool allow_both_pkeys = false;
  bool enforce_inbound = true;
  bool enforce_outbound = true;

  bool qos = false;
  std::array<Lanes, kPortKinds> lanes;

  const Lanes& lanes_of(PortKind kind) const { return lanes[static_cast<std::size_t>(kind)]; }

  friend bool operator==(const Options&, const Options&) = default;
};

}  // namespace weft::policy
