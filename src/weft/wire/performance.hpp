#pragma once

// The attributes of the performance-management class. A Set clears the counters that it selects.

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

inline constexpr std::uint8_t kPerformanceClassVersion = 1;

/// As `port_select`, the sum over all ports.
inline constexpr PortNumber kAllPorts = 0xFF;

/// Bits of this class's ClassPortInfo.
namespace performance_capability {
inline constexpr std::uint16_t kAllPortSelect = 1U << 8U;
inline constexpr std::uint16_t kExtendedCounters = 1U << 9U;
inline constexpr std::uint16_t kTransmitWait = 1U << 12U;
inline constexpr std::uint32_t kExtendedErrorCounters = 1U << 1U;  // in capability_mask2
}  // namespace performance_capability

// The bits of counter_select, then of counter_select2, follow the order of the counters.
#define WEFT_PORT_COUNTERS(F)                           \
  F(port_select, PortNumber, 8, 8)                      \
  F(counter_select, std::uint16_t, 16, 16, .hex = true) \
  F(symbol_errors, std::uint16_t, 32, 16)               \
  F(link_recoveries, std::uint8_t, 48, 8)               \
  F(link_downs, std::uint8_t, 56, 8)                    \
  F(receive_errors, std::uint16_t, 64, 16)              \
  F(remote_physical_errors, std::uint16_t, 80, 16)      \
  F(switch_relay_errors, std::uint16_t, 96, 16)         \
  F(transmit_discards, std::uint16_t, 112, 16)          \
  F(transmit_constraint_errors, std::uint8_t, 128, 8)   \
  F(receive_constraint_errors, std::uint8_t, 136, 8)    \
  F(counter_select2, std::uint8_t, 144, 8, .hex = true) \
  F(link_integrity_errors, std::uint8_t, 152, 4)        \
  F(buffer_overruns, std::uint8_t, 156, 4)              \
  F(vl15_drops, std::uint16_t, 176, 16)                 \
  F(transmit_words, std::uint32_t, 192, 32)             \
  F(receive_words, std::uint32_t, 224, 32)              \
  F(transmit_packets, std::uint32_t, 256, 32)           \
  F(receive_packets, std::uint32_t, 288, 32)            \
  F(transmit_waits, std::uint32_t, 320, 32)

/// Each counter stops at its highest value. A word is four bytes.
struct PortCounters : Layout<44> {
  static constexpr AttributeId kId = 0x0012;
  static constexpr std::string_view kName = "PortCounters";
  WEFT_FIELDS(PortCounters, WEFT_PORT_COUNTERS)
};

#define WEFT_PORT_COUNTERS_EXTENDED(F)                   \
  F(port_select, PortNumber, 8, 8)                       \
  F(counter_select, std::uint16_t, 16, 16, .hex = true)  \
  F(counter_select2, std::uint32_t, 32, 32, .hex = true) \
  F(transmit_words, std::uint64_t, 64, 64)               \
  F(receive_words, std::uint64_t, 128, 64)               \
  F(transmit_packets, std::uint64_t, 192, 64)            \
  F(receive_packets, std::uint64_t, 256, 64)             \
  F(unicast_transmit_packets, std::uint64_t, 320, 64)    \
  F(unicast_receive_packets, std::uint64_t, 384, 64)     \
  F(multicast_transmit_packets, std::uint64_t, 448, 64)  \
  F(multicast_receive_packets, std::uint64_t, 512, 64)   \
  F(symbol_errors, std::uint64_t, 576, 64)               \
  F(link_recoveries, std::uint64_t, 640, 64)             \
  F(link_downs, std::uint64_t, 704, 64)                  \
  F(receive_errors, std::uint64_t, 768, 64)              \
  F(remote_physical_errors, std::uint64_t, 832, 64)      \
  F(switch_relay_errors, std::uint64_t, 896, 64)         \
  F(transmit_discards, std::uint64_t, 960, 64)           \
  F(transmit_constraint_errors, std::uint64_t, 1024, 64) \
  F(receive_constraint_errors, std::uint64_t, 1088, 64)  \
  F(link_integrity_errors, std::uint64_t, 1152, 64)      \
  F(buffer_overruns, std::uint64_t, 1216, 64)            \
  F(vl15_drops, std::uint64_t, 1280, 64)                 \
  F(transmit_waits, std::uint64_t, 1344, 64)

/// The fields from `symbol_errors` on, which counter_select2 selects, need kExtendedErrorCounters.
struct PortCountersExtended : Layout<184> {
  static constexpr AttributeId kId = 0x001D;
  static constexpr std::string_view kName = "PortCountersExtended";
  WEFT_FIELDS(PortCountersExtended, WEFT_PORT_COUNTERS_EXTENDED)
};

}  // namespace weft::wire
