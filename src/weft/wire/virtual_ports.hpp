#pragma once

// NVIDIA's attributes and traps for the virtual ports of an adapter. The layouts are from its
// openly licensed headers, and have not been seen on hardware; docs/virtual-ports.md says what is
// inferred.

#include <optional>

#include "weft/wire/node_info.hpp"
#include "weft/wire/notice.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/smp.hpp"
#include "weft/wire/tables.hpp"

namespace weft::wire {

/// Virtual port 0 is the physical port itself, and function n is virtual port n + 1.
using VPortIndex = std::uint16_t;

/// A virtual port that needs a GRH sends its SA requests to this GUID.
inline constexpr Guid kSaGuid{0x0200'0000'0000'0002};

/// For the attributes that name a virtual port. No open source confirms these bits.
constexpr std::uint32_t vport_modifier(VPortIndex index, std::uint16_t block = 0) {
  return std::uint32_t{index} << 16U | block;
}

#define WEFT_VIRTUALIZATION_INFO(F)  \
  F(vport_cap, std::uint16_t, 0, 16) \
  F(top_index, VPortIndex, 16, 16)   \
  F(enabled, bool, 32, 1)            \
  F(client_reregister, bool, 33, 1)  \
  F(state_change, bool, 34, 1)       \
  F(revision, std::uint8_t, 48, 8)   \
  F(capability_mask, std::uint8_t, 56, 8, .hex = true)

struct VirtualizationInfo : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFFB0;
  static constexpr std::string_view kName = "VirtualizationInfo";
  WEFT_FIELDS(VirtualizationInfo, WEFT_VIRTUALIZATION_INFO)
};

#define WEFT_VPORT_INFO(F)                               \
  F(state, PortState, 0, 4)                              \
  F(client_reregister, bool, 4, 1)                       \
  F(lid_required, bool, 5, 1)                            \
  F(guid_cap, std::uint8_t, 8, 8)                        \
  F(capability_mask, std::uint16_t, 16, 16, .hex = true) \
  F(p_key_violations, std::uint16_t, 32, 16)             \
  F(q_key_violations, std::uint16_t, 48, 16)             \
  F(lid, Lid, 64, 16)                                    \
  F(lid_by_index, VPortIndex, 80, 16)                    \
  F(port_guid, Guid, 96, 64)                             \
  F(profile, std::uint64_t, 160, 64, .hex = true)

/// A virtual port goes straight from Init to Active.
struct VPortInfo : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFFB1;
  static constexpr std::string_view kName = "VPortInfo";
  WEFT_FIELDS(VPortInfo, WEFT_VPORT_INFO)
};

#define WEFT_VNODE_INFO(F)               \
  F(partition_cap, std::uint16_t, 0, 16) \
  F(local_port, PortNumber, 16, 8)       \
  F(port_count, PortNumber, 24, 8)       \
  F(node_guid, Guid, 32, 64)

struct VNodeInfo : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFFB2;
  static constexpr std::string_view kName = "VNodeInfo";
  WEFT_FIELDS(VNodeInfo, WEFT_VNODE_INFO)
};

/// The modifier is the block.
struct VPortState : Table<PortState, 128, 4> {
  static constexpr AttributeId kId = 0xFFB3;
  static constexpr std::string_view kName = "VPortState";
};

/// Set by whoever runs the function: pass it through printable() before showing it.
struct VNodeDescription : Layout<kSmpDataSize> {
  static constexpr AttributeId kId = 0xFFB4;
  static constexpr std::string_view kName = "VNodeDescription";
  WEFT_FIELDS(VNodeDescription, WEFT_NODE_DESCRIPTION)
};

struct VPortGuidInfo : GuidInfo {
  static constexpr AttributeId kId = 0xFFB5;
  static constexpr std::string_view kName = "VPortGUIDInfo";
};

struct VPortPKeyTable : PKeyTable {
  static constexpr AttributeId kId = 0xFFB6;
  static constexpr std::string_view kName = "VPortPKeyTable";
};

enum class VPortTrap : std::uint16_t {
  local_changes = 1144,
  state_changed = 1146,
  bad_p_key = 1257,
  bad_q_key = 1258,
};

#define WEFT_VPORT_DETAILS(F)                            \
  F(lid, Lid, 16, 16)                                    \
  F(other_local_changes, bool, 47, 1)                    \
  F(capability_mask, std::uint16_t, 48, 16, .hex = true) \
  F(description_changed, bool, 79, 1)                    \
  F(changed_index, VPortIndex, 96, 16)                   \
  F(violated_index, VPortIndex, 400, 16)                 \
  F(trap_number, VPortTrap, 416, 16)

/// Trap 1146 has only the LID. Traps 1257 and 1258 begin as BadKeyDetails do.
struct VPortDetails : NoticeDetails {
  WEFT_FIELDS(VPortDetails, WEFT_VPORT_DETAILS)
};

/// These are taken to be vendor notices, with the number at the end. A generic one is heard too.
inline std::optional<VPortTrap> vport_trap_in(const Notice& notice) {
  using enum VPortTrap;
  const VPortTrap at_end = decode<VPortDetails>(notice.details()).trap_number();
  const VPortTrap number =
      notice.is_generic() ? static_cast<VPortTrap>(notice.trap_number()) : at_end;
  const bool is_known = number == local_changes || number == state_changed || number == bad_p_key ||
                        number == bad_q_key;
  return is_known ? std::optional(number) : std::nullopt;
}

}  // namespace weft::wire
