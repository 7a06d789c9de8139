#pragma once

// NVIDIA's attributes for adaptive routing (AR), as far as needed to find it and to turn it off.
// The layouts are from its openly licensed headers, and have not been seen on hardware.

#include "weft/wire/field.hpp"
#include "weft/wire/smp.hpp"

namespace weft::wire {

inline constexpr std::uint32_t kMellanoxVendorId = 0x0002C9;

#define WEFT_VENDOR_CAPABILITIES(F)  \
  F(virtual_ports, bool, 16, 1)      \
  F(adaptive_routing_1, bool, 29, 1) \
  F(adaptive_routing, bool, 30, 1)   \
  F(private_lfts, bool, 31, 1)

/// The part of GeneralInfo that kModifier selects.
struct VendorCapabilities : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFF17;
  static constexpr std::uint32_t kModifier = 4;
  WEFT_FIELDS(VendorCapabilities, WEFT_VENDOR_CAPABILITIES)
};

#define WEFT_AR_INFO(F)                     \
  F(sends_notifications, bool, 26, 1)       \
  F(fast_recovery_enabled, bool, 27, 1)     \
  F(enabled, bool, 31, 1)                   \
  F(hashing_enabled, bool, 176, 1)          \
  F(weighted_hashing_enabled, bool, 177, 1) \
  F(peer_notifications_enabled, bool, 179, 1)

struct ArInfo : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFF20;
  WEFT_FIELDS(ArInfo, WEFT_AR_INFO)

  /// With every feature off that can send a packet to another port than its static one.
  ArInfo turned_off() const {
    ArInfo off = *this;
    off.set_sends_notifications(false);
    off.set_fast_recovery_enabled(false);
    off.set_enabled(false);
    off.set_hashing_enabled(false);
    off.set_weighted_hashing_enabled(false);
    off.set_peer_notifications_enabled(false);
    return off;
  }
  bool uses_groups() const { return *this != turned_off(); }
};

/// The AR LFT. The modifier is the block, and entry i of block b is for LID 16b + i.
struct ArForwardingTable : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFF23;
  static constexpr std::size_t kEntries = 16;
  static constexpr std::size_t kEntrySize = 4;

  enum class State : std::uint8_t { bounded, free, fixed, hashed };

  PortNumber static_port(std::size_t entry) const { return bytes[entry * kEntrySize + 1]; }
  void set_entry(std::size_t entry, State state, PortNumber port, std::uint16_t group) {
    bytes[entry * kEntrySize] = static_cast<std::uint8_t>(static_cast<unsigned>(state) << 6U);
    bytes[entry * kEntrySize + 1] = port;
    bytes[entry * kEntrySize + 2] = static_cast<std::uint8_t>(group >> 8U);
    bytes[entry * kEntrySize + 3] = static_cast<std::uint8_t>(group);
  }
};

#define WEFT_PRIVATE_LFT_INFO(F) F(active_mode, std::uint8_t, 24, 8)

/// While the mode is not 0, the port and the SL of a packet choose among several LFTs.
struct PrivateLftInfo : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFF10;
  WEFT_FIELDS(PrivateLftInfo, WEFT_PRIVATE_LFT_INFO)
};

}  // namespace weft::wire
