#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

enum class SmState : std::uint8_t { not_active, discovering, standby, master };

constexpr std::string_view name_of(SmState state) {
  switch (state) {
    case SmState::not_active: return "not active";
    case SmState::discovering: return "discovering";
    case SmState::standby: return "standby";
    case SmState::master: return "master";
  }
  return {};
}

/// The modifier of Set(SMInfo).
enum class SmControl : std::uint32_t { handover = 1, acknowledge, disable, standby, discover };

#define WEFT_SM_INFO(F)                                           \
  F(guid, Guid, 0, 64, .mask = component(2))                      \
  F(sm_key, Secret, 64, 64, .mask = component(3))                 \
  F(activity_count, std::uint32_t, 128, 32, .mask = component(4)) \
  F(priority, std::uint8_t, 160, 4, .mask = component(5))         \
  F(state, SmState, 164, 4, .mask = component(6))

struct SmInfo : Layout<21> {
  static constexpr AttributeId kId = 0x0020;
  static constexpr std::string_view kName = "SMInfo";
  WEFT_FIELDS(SmInfo, WEFT_SM_INFO)
};

}  // namespace weft::wire
