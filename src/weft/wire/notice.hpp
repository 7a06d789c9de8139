#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

enum class TrapNumber : std::uint16_t {
  gid_in_service = 64,
  gid_out_of_service = 65,
  group_created = 66,
  group_deleted = 67,
  link_state_changed = 128,
  link_integrity = 129,
  buffer_overrun = 130,
  flow_control_watchdog = 131,
  local_changes = 144,
  system_guid_changed = 145,
  bad_m_key = 256,
  bad_p_key = 257,
  bad_q_key = 258,
  bad_p_key_at_switch = 259,
};

enum class NoticeType : std::uint8_t { fatal, urgent, security, subnet_management, informational };

enum class Producer : std::uint32_t { adapter = 1, switch_node, router, class_manager };

#define WEFT_NOTICE(F)               \
  F(is_generic, bool, 0, 1)          \
  F(type, NoticeType, 1, 7)          \
  F(producer, Producer, 8, 24)       \
  F(trap_number, TrapNumber, 32, 16) \
  F(issuer_lid, Lid, 48, 16)         \
  F(toggle, bool, 64, 1)             \
  F(count, std::uint16_t, 65, 15)    \
  F(details, ByteSpan, 80, 432)      \
  F(issuer_gid, Gid, 512, 128)

/// An SMP carries the first 64 bytes only. decode() the details as one of the layouts below.
struct Notice : Layout<80> {
  static constexpr AttributeId kId = 0x0002;
  static constexpr std::string_view kName = "Notice";
  WEFT_FIELDS(Notice, WEFT_NOTICE)
};

using NoticeDetails = Layout<54>;

#define WEFT_GID_DETAILS(F) F(gid, Gid, 48, 128)

/// Traps 64 to 67.
struct GidDetails : NoticeDetails {
  WEFT_FIELDS(GidDetails, WEFT_GID_DETAILS)
};

#define WEFT_LINK_STATE_DETAILS(F) F(switch_lid, Lid, 0, 16)

/// Trap 128.
struct LinkStateDetails : NoticeDetails {
  WEFT_FIELDS(LinkStateDetails, WEFT_LINK_STATE_DETAILS)
};

#define WEFT_PORT_ERROR_DETAILS(F) \
  F(lid, Lid, 16, 16)              \
  F(port, PortNumber, 32, 8)

/// Traps 129 to 131.
struct PortErrorDetails : NoticeDetails {
  WEFT_FIELDS(PortErrorDetails, WEFT_PORT_ERROR_DETAILS)
};

#define WEFT_LOCAL_CHANGE_DETAILS(F)                     \
  F(lid, Lid, 16, 16)                                    \
  F(other_local_changes, bool, 47, 1)                    \
  F(capability_mask, std::uint32_t, 48, 32, .hex = true) \
  F(speed_enabled_changed, bool, 93, 1)                  \
  F(width_enabled_changed, bool, 94, 1)                  \
  F(description_changed, bool, 95, 1)                    \
  F(capability_mask2, std::uint16_t, 96, 16, .hex = true)

/// Trap 144.
struct LocalChangeDetails : NoticeDetails {
  WEFT_FIELDS(LocalChangeDetails, WEFT_LOCAL_CHANGE_DETAILS)
};

#define WEFT_SYSTEM_GUID_DETAILS(F) \
  F(lid, Lid, 16, 16)               \
  F(system_guid, Guid, 48, 64)

/// Trap 145.
struct SystemGuidDetails : NoticeDetails {
  WEFT_FIELDS(SystemGuidDetails, WEFT_SYSTEM_GUID_DETAILS)
};

#define WEFT_BAD_M_KEY_DETAILS(F)                           \
  F(lid, Lid, 16, 16)                                       \
  F(dr_slid, Lid, 32, 16)                                   \
  F(method, Method, 48, 8, .hex = true)                     \
  F(attribute_id, AttributeId, 64, 16, .hex = true)         \
  F(attribute_modifier, std::uint32_t, 80, 32, .hex = true) \
  F(m_key, Secret, 112, 64)                                 \
  F(is_directed, bool, 184, 1)                              \
  F(path_truncated, bool, 185, 1)                           \
  F(hop_count, std::uint8_t, 186, 6)                        \
  F(return_path, ByteSpan, 192, 240)

/// Trap 256.
struct BadMKeyDetails : NoticeDetails {
  WEFT_FIELDS(BadMKeyDetails, WEFT_BAD_M_KEY_DETAILS)
};

#define WEFT_BAD_KEY_DETAILS(F)              \
  F(source_lid, Lid, 16, 16)                 \
  F(destination_lid, Lid, 32, 16)            \
  F(key, std::uint32_t, 48, 32, .hex = true) \
  F(sl, std::uint8_t, 80, 4)                 \
  F(source_qp, std::uint32_t, 88, 24)        \
  F(destination_qp, std::uint32_t, 120, 24)  \
  F(source_gid, Gid, 144, 128)               \
  F(destination_gid, Gid, 272, 128)

/// Traps 257 and 258.
struct BadKeyDetails : NoticeDetails {
  WEFT_FIELDS(BadKeyDetails, WEFT_BAD_KEY_DETAILS)
};

#define WEFT_SWITCH_P_KEY_DETAILS(F)               \
  F(data_valid, std::uint16_t, 0, 16, .hex = true) \
  F(source_lid, Lid, 16, 16)                       \
  F(destination_lid, Lid, 32, 16)                  \
  F(p_key, PKey, 48, 16)                           \
  F(sl, std::uint8_t, 64, 4)                       \
  F(source_qp, std::uint32_t, 72, 24)              \
  F(destination_qp, std::uint32_t, 104, 24)        \
  F(source_gid, Gid, 128, 128)                     \
  F(destination_gid, Gid, 256, 128)                \
  F(switch_lid, Lid, 384, 16)                      \
  F(port, PortNumber, 400, 8)

/// Trap 259.
struct SwitchPKeyDetails : NoticeDetails {
  WEFT_FIELDS(SwitchPKeyDetails, WEFT_SWITCH_P_KEY_DETAILS)
};

}  // namespace weft::wire
