#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/link_rate.hpp"
#include "weft/wire/mad.hpp"

namespace weft::wire {

enum class PortState : std::uint8_t { no_change, down, init, armed, active };

enum class PhysicalState : std::uint8_t {
  no_change,
  sleep,
  polling,
  disabled,
  training,
  link_up,
  error_recovery,
  phy_test,
};

enum class Mtu : std::uint8_t { bytes_256 = 1, bytes_512, bytes_1024, bytes_2048, bytes_4096 };

/// How many data lanes a port has or uses.
enum class DataLanes : std::uint8_t { no_change, one, two, four, eight, fifteen };

std::string_view name_of(PortState state);
std::string_view name_of(PhysicalState state);
std::string_view name_of(Mtu mtu);
std::string_view name_of(DataLanes lanes);

constexpr unsigned count_of_lanes(DataLanes lanes) {
  if (lanes <= DataLanes::one) return 1;
  return lanes >= DataLanes::fifteen ? 15 : 1U << (static_cast<unsigned>(lanes) - 1);
}

constexpr bool is_valid(Mtu mtu) { return mtu >= Mtu::bytes_256 && mtu <= Mtu::bytes_4096; }
constexpr unsigned bytes_in(Mtu mtu) { return 128U << static_cast<unsigned>(mtu); }

/// Bits of PortInfo's capability_mask. A switch has them on port 0 only.
namespace capability {
inline constexpr std::uint32_t kIsSm = 1U << 1U;
inline constexpr std::uint32_t kNotices = 1U << 2U;
inline constexpr std::uint32_t kTraps = 1U << 3U;
inline constexpr std::uint32_t kSlMapping = 1U << 6U;
inline constexpr std::uint32_t kSmDisabled = 1U << 10U;
inline constexpr std::uint32_t kSystemImageGuid = 1U << 11U;
inline constexpr std::uint32_t kSwitchPortPKeyTraps = 1U << 12U;
inline constexpr std::uint32_t kExtendedSpeeds = 1U << 14U;
inline constexpr std::uint32_t kMask2 = 1U << 15U;
inline constexpr std::uint32_t kCommunicationManagement = 1U << 16U;
inline constexpr std::uint32_t kVendorClass = 1U << 20U;
inline constexpr std::uint32_t kCapabilityMaskNotices = 1U << 22U;
inline constexpr std::uint32_t kClientReregistration = 1U << 25U;
inline constexpr std::uint32_t kLocalChangeNotices = 1U << 26U;
inline constexpr std::uint32_t kMulticastFdbTop = 1U << 30U;
}  // namespace capability

/// Bits of capability_mask2, which counts only with capability::kMask2.
namespace capability2 {
inline constexpr std::uint16_t kVirtualPorts = 1U << 2U;
inline constexpr std::uint16_t kWidth2x = 1U << 4U;
inline constexpr std::uint16_t kHdr = 1U << 5U;
inline constexpr std::uint16_t kNdr = 1U << 10U;
inline constexpr std::uint16_t kExtendedSpeeds2 = 1U << 11U;
inline constexpr std::uint16_t kXdr = 1U << 12U;
}  // namespace capability2

#define WEFT_PORT_INFO(F)                                                               \
  F(m_key, Secret, 0, 64, .mask = component(3))                                         \
  F(gid_prefix, std::uint64_t, 64, 64, .hex = true, .mask = component(4))               \
  F(lid, Lid, 128, 16, .mask = component(5))                                            \
  F(master_sm_lid, Lid, 144, 16, .mask = component(6))                                  \
  F(capability_mask, std::uint32_t, 160, 32, .hex = true, .mask = component(7),         \
    .match = Match::capabilities)                                                       \
  F(diag_code, std::uint16_t, 192, 16, .hex = true, .mask = component(8))               \
  F(m_key_lease_period, std::uint16_t, 208, 16, .mask = component(9))                   \
  F(local_port, PortNumber, 224, 8, .mask = component(10))                              \
  F(link_width_enabled, std::uint8_t, 232, 8, .hex = true, .mask = component(11))       \
  F(link_width_supported, std::uint8_t, 240, 8, .hex = true, .mask = component(12))     \
  F(link_width_active, LinkWidth, 248, 8, .mask = component(13))                        \
  F(link_speed_supported, std::uint8_t, 256, 4, .hex = true, .mask = component(14))     \
  F(state, PortState, 260, 4, .mask = component(15))                                    \
  F(physical_state, PhysicalState, 264, 4, .mask = component(16))                       \
  F(link_down_default_state, PhysicalState, 268, 4, .mask = component(17))              \
  F(m_key_protect_bits, std::uint8_t, 272, 2, .mask = component(18))                    \
  F(lmc, std::uint8_t, 277, 3, .mask = component(20))                                   \
  F(link_speed_active, std::uint8_t, 280, 4, .hex = true, .mask = component(21))        \
  F(link_speed_enabled, std::uint8_t, 284, 4, .hex = true, .mask = component(22))       \
  F(neighbor_mtu, Mtu, 288, 4, .mask = component(23))                                   \
  F(master_sm_sl, std::uint8_t, 292, 4, .mask = component(24))                          \
  F(vl_cap, DataLanes, 296, 4, .mask = component(25))                                   \
  F(init_type, std::uint8_t, 300, 4, .hex = true, .mask = component(26))                \
  F(vl_high_limit, std::uint8_t, 304, 8, .mask = component(27))                         \
  F(vl_arbitration_high_cap, std::uint8_t, 312, 8, .mask = component(28))               \
  F(vl_arbitration_low_cap, std::uint8_t, 320, 8, .mask = component(29))                \
  F(init_type_reply, std::uint8_t, 328, 4, .hex = true, .mask = component(30))          \
  F(mtu_cap, Mtu, 332, 4, .mask = component(31))                                        \
  F(vl_stall_count, std::uint8_t, 336, 3, .mask = component(32))                        \
  F(hoq_life, std::uint8_t, 339, 5, .mask = component(33))                              \
  F(operational_vls, DataLanes, 344, 4, .mask = component(34))                          \
  F(partition_enforcement_inbound, bool, 348, 1, .mask = component(35))                 \
  F(partition_enforcement_outbound, bool, 349, 1, .mask = component(36))                \
  F(filter_raw_inbound, bool, 350, 1, .mask = component(37))                            \
  F(filter_raw_outbound, bool, 351, 1, .mask = component(38))                           \
  F(m_key_violations, std::uint16_t, 352, 16, .mask = component(39))                    \
  F(p_key_violations, std::uint16_t, 368, 16, .mask = component(40))                    \
  F(q_key_violations, std::uint16_t, 384, 16, .mask = component(41))                    \
  F(guid_cap, std::uint8_t, 400, 8, .mask = component(42))                              \
  F(client_reregister, bool, 408, 1, .mask = component(43))                             \
  F(multicast_p_key_trap_suppression, std::uint8_t, 409, 2, .mask = component(44))      \
  F(subnet_timeout, std::uint8_t, 411, 5, .mask = component(45))                        \
  F(response_time_value, std::uint8_t, 419, 5, .mask = component(47))                   \
  F(local_phy_errors, std::uint8_t, 424, 4, .mask = component(48))                      \
  F(overrun_errors, std::uint8_t, 428, 4, .mask = component(49))                        \
  F(max_credit_hint, std::uint16_t, 432, 16, .mask = component(50))                     \
  F(link_speed_ext2_active, std::uint8_t, 449, 2, .hex = true)                          \
  F(link_speed_ext2_supported, std::uint8_t, 451, 2, .hex = true)                       \
  F(link_speed_ext2_enabled, std::uint8_t, 453, 3, .hex = true)                         \
  F(link_round_trip_latency, std::uint32_t, 456, 24, .mask = component(52))             \
  F(capability_mask2, std::uint16_t, 480, 16, .hex = true, .mask = component(53),       \
    .match = Match::capabilities)                                                       \
  F(link_speed_ext_active, std::uint8_t, 496, 4, .hex = true, .mask = component(54))    \
  F(link_speed_ext_supported, std::uint8_t, 500, 4, .hex = true, .mask = component(55)) \
  F(link_speed_ext_enabled, std::uint8_t, 507, 5, .hex = true, .mask = component(57))

/// The modifier is the port number, with kExtendedSpeedsModifier from a manager that knows them.
struct PortInfo : Layout<64> {
  static constexpr AttributeId kId = 0x0015;
  static constexpr std::string_view kName = "PortInfo";
  static constexpr std::uint32_t kExtendedSpeedsModifier = 1U << 31U;
  WEFT_FIELDS(PortInfo, WEFT_PORT_INFO)

  bool has(std::uint32_t capability_bit) const { return (capability_mask() & capability_bit) != 0; }
};

#define WEFT_MLNX_PORT_INFO(F)                              \
  F(state_change_enable, std::uint8_t, 24, 8, .hex = true)  \
  F(link_speed_supported, std::uint8_t, 56, 8, .hex = true) \
  F(link_speed_enabled, std::uint8_t, 88, 8, .hex = true)   \
  F(link_speed_active, std::uint8_t, 120, 8, .hex = true)

/// Mellanox's ExtendedPortInfo: the only place that tells FDR10 from QDR.
struct MlnxPortInfo : Layout<64> {
  static constexpr AttributeId kId = 0xFF90;
  static constexpr std::string_view kName = "MlnxExtendedPortInfo";
  static constexpr std::uint8_t kFdr10 = 0x01;
  WEFT_FIELDS(MlnxPortInfo, WEFT_MLNX_PORT_INFO)
};

/// Whether a device is known to have MlnxPortInfo. Others must not be asked: some never answer.
bool has_mlnx_port_info(std::uint32_t vendor_id, std::uint16_t device_id);

/// The rate at which `port` runs. `management_port` holds its capabilities: port 0 on a switch,
/// otherwise the port itself. FDR10 reads as QDR; only MlnxPortInfo tells them apart.
LinkRate active_rate(const PortInfo& port, const PortInfo& management_port);

}  // namespace weft::wire
