#pragma once

#include <cstdint>
#include <optional>

#include "weft/base/ids.hpp"

namespace weft::mad {

inline constexpr std::uint32_t kSmpQp = 0;
inline constexpr std::uint32_t kGeneralQp = 1;
inline constexpr std::uint32_t kGeneralQKey = 0x8001'0000;

/// The global route header. SMPs never have one.
struct GlobalRoute {
  Gid remote_gid;
  Gid local_gid;  // zero means the port's first
  std::uint32_t flow_label = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 255;

  friend bool operator==(const GlobalRoute&, const GlobalRoute&) = default;
};

/// Both ends of a datagram, seen from here: the address of a received packet is also the address
/// of its reply.
struct Address {
  Lid remote_lid;  // kPermissiveLid for a directed route
  Lid local_lid;   // zero means the port's base LID
  std::uint32_t remote_qp = kGeneralQp;
  std::uint32_t q_key = kGeneralQKey;
  PKey p_key = kDefaultPartition;  // sent as the port's own entry for this partition
  std::uint8_t sl = 0;
  std::optional<GlobalRoute> global;

  friend bool operator==(const Address&, const Address&) = default;
};

}  // namespace weft::mad
