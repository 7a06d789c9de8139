#pragma once

// The subnet-management attributes that are blocks of a larger table.

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

/// The modifier is the block. Entry 0 of block 0 is the port's own GUID.
struct GuidInfo : Table<Guid, 8, 64> {
  static constexpr AttributeId kId = 0x0014;
  static constexpr std::string_view kName = "GUIDInfo";
};

struct PKeyTable : Table<PKey, 32, 16> {
  static constexpr AttributeId kId = 0x0016;
  static constexpr std::string_view kName = "P_KeyTable";

  /// Only a switch heeds the port.
  static constexpr std::uint32_t modifier(PortNumber port, std::uint16_t block) {
    return std::uint32_t{port} << 16U | block;
  }
};

/// The lane for each service level.
struct SlToVlTable : Table<std::uint8_t, 16, 4> {
  static constexpr AttributeId kId = 0x0017;
  static constexpr std::string_view kName = "SLtoVLMappingTable";

  /// Bits of the modifier of a Set, for a switch that has the optimised form.
  static constexpr std::uint32_t kEveryOutputPort = 1U << 16U;
  static constexpr std::uint32_t kEveryInputPort = 1U << 17U;

  /// Only a switch heeds the ports.
  static constexpr std::uint32_t modifier(PortNumber input, PortNumber output) {
    return std::uint32_t{input} << 8U | output;
  }
};

/// Each entry holds a lane in bits 11 to 8 and its weight in bits 7 to 0.
struct VlArbitrationTable : Table<std::uint16_t, 32, 16> {
  static constexpr AttributeId kId = 0x0018;
  static constexpr std::string_view kName = "VLArbitrationTable";

  /// Blocks 1 and 2 are the low-priority table, 3 and 4 the high-priority one.
  static constexpr std::uint32_t modifier(PortNumber port, std::uint16_t block) {
    return std::uint32_t{block} << 16U | port;
  }
};

inline constexpr PortNumber kNoRoute = 255;

/// The output ports of 64 LIDs. The modifier is the block.
struct LinearForwardingTable : Table<PortNumber, 64, 8> {
  static constexpr AttributeId kId = 0x0019;
  static constexpr std::string_view kName = "LinearForwardingTable";
};

/// For each of 32 MLIDs, a mask of 16 ports; the position says which 16.
struct MulticastForwardingTable : Table<std::uint16_t, 32, 16> {
  static constexpr AttributeId kId = 0x001B;
  static constexpr std::string_view kName = "MulticastForwardingTable";
  static constexpr std::size_t kPortsPerPosition = 16;

  static constexpr std::uint32_t modifier(std::uint32_t block, std::uint32_t position) {
    return position << 28U | block;
  }
  static constexpr std::uint32_t block_of(std::uint32_t modifier) { return modifier & 0x1FFU; }
  static constexpr std::uint32_t position_of(std::uint32_t modifier) { return modifier >> 28U; }
};

}  // namespace weft::wire
