#pragma once

// What devices tell of their firmware, their cables and their error correction.

#include <string_view>

#include "weft/wire/field.hpp"
#include "weft/wire/smp.hpp"

namespace weft::wire {

inline constexpr MgmtClass kMellanoxClass{0x0A};

#define WEFT_GENERAL_INFO(F)                  \
  F(hardware_revision, std::uint16_t, 64, 16) \
  F(device_id, std::uint16_t, 80, 16)         \
  F(short_major, std::uint8_t, 328, 8)        \
  F(short_minor, std::uint8_t, 336, 8)        \
  F(short_sub_minor, std::uint8_t, 344, 8)    \
  F(psid, ByteSpan, 448, 128)                 \
  F(extended_major, std::uint32_t, 608, 32)   \
  F(extended_minor, std::uint32_t, 640, 32)   \
  F(extended_sub_minor, std::uint32_t, 672, 32)

/// Of kMellanoxClass, as vendstat reads it. The oldest devices have only the short version number.
/// The PSID names the board, for which firmware is built.
struct GeneralInfo : Layout<88> {
  static constexpr AttributeId kId = 0x0017;
  WEFT_FIELDS(GeneralInfo, WEFT_GENERAL_INFO)
};

#define WEFT_CABLE_INFO(F)             \
  F(bus_address, std::uint8_t, 0, 8)   \
  F(page, std::uint8_t, 8, 8)          \
  F(first_byte, std::uint16_t, 16, 16) \
  F(byte_count, std::uint16_t, 48, 16) \
  F(contents, ByteSpan, 128, 384)

/// A piece of the memory in a cable's plug. The Get says which. The layout is that of Linux's mlx4
/// driver; that the modifier is the port's number is inferred.
struct CableInfo : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFF60;
  static constexpr std::uint8_t kPlugAddress = 0x50;
  static constexpr std::size_t kMostBytes = 48;
  WEFT_FIELDS(CableInfo, WEFT_CABLE_INFO)
};

/// Where a plug's memory has these, in the upper half of page 0. Each text has 16 bytes.
struct PlugLayout {
  static constexpr std::size_t kIdentifier = 128;
  static constexpr std::size_t kTextSize = 16;

  std::size_t vendor;
  std::size_t part;
  std::size_t serial;
  std::size_t length;
};

inline constexpr PlugLayout kSff8636Layout{148, 168, 196, 146};
inline constexpr PlugLayout kCmisLayout{129, 148, 166, 202};

enum class Fec : std::uint16_t { none, fire_code, reed_solomon, low_latency_reed_solomon };

/// Empty for the codes of faster links, which no open source names.
constexpr std::string_view name_of(Fec fec) {
  switch (fec) {
    case Fec::none: return "none";
    case Fec::fire_code: return "FireCode";
    case Fec::reed_solomon: return "RS";
    case Fec::low_latency_reed_solomon: return "LL-RS";
  }
  return {};
}

#define WEFT_PORT_INFO_EXTENDED(F)         \
  F(capability_mask, std::uint32_t, 0, 32) \
  F(fec_mode_active, Fec, 32, 16)

/// The part of it that tells which error correction a link uses.
struct PortInfoExtended : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0x0033;
  static constexpr std::uint16_t kCapability2 = 1U << 1U;  // in PortInfo
  static constexpr std::uint32_t kHasFecMode = 1;
  WEFT_FIELDS(PortInfoExtended, WEFT_PORT_INFO_EXTENDED)
};

}  // namespace weft::wire
