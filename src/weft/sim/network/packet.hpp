#pragma once

#include <cstdint>
#include <optional>

#include "weft/mad/address.hpp"
#include "weft/wire/smp.hpp"

namespace weft::sim {

inline constexpr std::uint32_t kMulticastQp = 0xFF'FFFF;

/// The headers of a datagram, which are all that forwarding looks at.
struct Envelope {
  Lid source;
  Lid destination;
  PKey p_key = as_full_member(kDefaultPartition);
  std::uint8_t sl = 0;
  std::uint16_t payload_bytes = wire::kMadSize;
  std::uint32_t source_qp = mad::kSmpQp;
  std::uint32_t destination_qp = mad::kSmpQp;
  std::uint32_t q_key = 0;
  std::optional<mad::GlobalRoute> global;  // as the sender has it: `local_gid` is the source

  /// SMPs travel on lane 15, which is open from Init on and knows no partitions.
  bool is_smp() const { return source_qp == mad::kSmpQp; }
};

struct Packet : Envelope {
  wire::Smp mad;  // of any class: they all share an SMP's size and first header
};

}  // namespace weft::sim
