#pragma once

// The SA records that hosts register: services and subscriptions.

#include <cstdint>
#include <string_view>

#include "weft/wire/notice.hpp"

namespace weft::wire {

#define WEFT_SERVICE_KEY(F) \
  F(high, Secret, 0, 64)    \
  F(low, Secret, 64, 64)

struct ServiceKey : Layout<16> {
  WEFT_FIELDS(ServiceKey, WEFT_SERVICE_KEY)
};

using ServiceData8 = Table<std::uint8_t, 16, 8>;
using ServiceData16 = Table<std::uint16_t, 8, 16>;
using ServiceData32 = Table<std::uint32_t, 4, 32>;
using ServiceData64 = Table<std::uint64_t, 2, 64>;

#define WEFT_SERVICE_RECORD(F)                                             \
  F(service_id, std::uint64_t, 0, 64, .hex = true, .mask = component(0))   \
  F(gid, Gid, 64, 128, .mask = component(1))                               \
  F(p_key, PKey, 192, 16, .mask = component(2), .match = Match::partition) \
  F(lease_seconds, std::uint32_t, 224, 32, .mask = component(4))           \
  F(key, ServiceKey, 256, 128, .mask = component(5))                       \
  F(name, std::string_view, 384, 512, .mask = component(6))                \
  F(data8, ServiceData8, 896, 128, .mask = component(7, 16))               \
  F(data16, ServiceData16, 1024, 128, .mask = component(23, 8))            \
  F(data32, ServiceData32, 1152, 128, .mask = component(31, 4))            \
  F(data64, ServiceData64, 1280, 128, .mask = component(35, 2))

/// The name is set by a host: pass it through printable() before showing it.
struct ServiceRecord : Layout<176> {
  static constexpr AttributeId kId = 0x0031;
  static constexpr std::string_view kName = "ServiceRecord";
  static constexpr std::uint32_t kEndlessLease = 0xFFFF'FFFF;
  WEFT_FIELDS(ServiceRecord, WEFT_SERVICE_RECORD)
};

#define WEFT_INFORM_INFO(F)                                           \
  F(gid, Gid, 0, 128, .mask = component(3))                           \
  F(lid_range_begin, Lid, 128, 16, .mask = component(4))              \
  F(lid_range_end, Lid, 144, 16, .mask = component(5))                \
  F(is_generic, bool, 183, 1, .mask = component(7))                   \
  F(subscribe, bool, 191, 1, .mask = component(8))                    \
  F(type, std::uint16_t, 192, 16, .hex = true, .mask = component(9))  \
  F(trap_number, TrapNumber, 208, 16, .mask = component(10))          \
  F(qp, std::uint32_t, 224, 24, .mask = component(11))                \
  F(response_time_value, std::uint8_t, 251, 5, .mask = component(13)) \
  F(producer, Producer, 264, 24, .mask = component(15))

/// Set it to subscribe or unsubscribe. Unless `is_generic`, the trap number is a device ID and the
/// producer a vendor ID. The mask bits are InformInfoRecord's.
struct InformInfo : Layout<36> {
  static constexpr AttributeId kId = 0x0003;
  static constexpr std::string_view kName = "InformInfo";
  static constexpr Lid kAnyLid{0xFFFF};  // in lid_range_begin
  static constexpr std::uint16_t kAnyType = 0xFFFF;
  static constexpr TrapNumber kAnyTrap{0xFFFF};
  static constexpr Producer kAnyProducer{0xFF'FFFF};
  WEFT_FIELDS(InformInfo, WEFT_INFORM_INFO)
};

#define WEFT_INFORM_INFO_RECORD(F)                             \
  F(subscriber_gid, Gid, 0, 128, .mask = component(0))         \
  F(enumeration, std::uint16_t, 128, 16, .mask = component(1)) \
  F(inform_info, InformInfo, 192, 288)

struct InformInfoRecord : Layout<60> {
  static constexpr AttributeId kId = 0x00F3;
  static constexpr std::string_view kName = "InformInfoRecord";
  WEFT_FIELDS(InformInfoRecord, WEFT_INFORM_INFO_RECORD)
};

}  // namespace weft::wire
