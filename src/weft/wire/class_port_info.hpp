#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

#define WEFT_CLASS_PORT_INFO(F)                           \
  F(base_version, std::uint8_t, 0, 8)                     \
  F(class_version, std::uint8_t, 8, 8)                    \
  F(capability_mask, std::uint16_t, 16, 16, .hex = true)  \
  F(capability_mask2, std::uint32_t, 32, 27, .hex = true) \
  F(response_time_value, std::uint8_t, 59, 5)             \
  F(redirect_gid, Gid, 64, 128)                           \
  F(redirect_traffic_class, std::uint8_t, 192, 8)         \
  F(redirect_sl, std::uint8_t, 200, 4)                    \
  F(redirect_flow_label, std::uint32_t, 204, 20)          \
  F(redirect_lid, Lid, 224, 16)                           \
  F(redirect_p_key, PKey, 240, 16)                        \
  F(redirect_qp, std::uint32_t, 264, 24)                  \
  F(redirect_q_key, std::uint32_t, 288, 32, .hex = true)  \
  F(trap_gid, Gid, 320, 128)                              \
  F(trap_traffic_class, std::uint8_t, 448, 8)             \
  F(trap_sl, std::uint8_t, 456, 4)                        \
  F(trap_flow_label, std::uint32_t, 460, 20)              \
  F(trap_lid, Lid, 480, 16)                               \
  F(trap_p_key, PKey, 496, 16)                            \
  F(trap_hop_limit, std::uint8_t, 512, 8)                 \
  F(trap_qp, std::uint32_t, 520, 24)                      \
  F(trap_q_key, std::uint32_t, 544, 32, .hex = true)

/// Every class but subnet management has it.
struct ClassPortInfo : Layout<72> {
  static constexpr AttributeId kId = 0x0001;
  static constexpr std::string_view kName = "ClassPortInfo";
  WEFT_FIELDS(ClassPortInfo, WEFT_CLASS_PORT_INFO)
};

}  // namespace weft::wire
