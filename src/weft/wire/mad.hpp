#pragma once

#include <cstdint>

#include "weft/wire/field.hpp"

namespace weft::wire {

inline constexpr std::size_t kMadSize = 256;
inline constexpr std::uint8_t kBaseVersion = 1;

/// Vendor classes have no names: cast their number.
enum class MgmtClass : std::uint8_t {
  smp = 0x01,
  sa = 0x03,
  performance = 0x04,
  baseboard = 0x05,
  device = 0x06,
  connection = 0x07,
  snmp = 0x08,
  device_admin = 0x10,
  boot = 0x11,
  bis = 0x12,
  congestion = 0x21,
  directed_smp = 0x81,
};

constexpr bool is_smp(MgmtClass mgmt_class) {
  return mgmt_class == MgmtClass::smp || mgmt_class == MgmtClass::directed_smp;
}

enum class Method : std::uint8_t {
  get = 0x01,
  set = 0x02,
  send = 0x03,
  trap = 0x05,
  report = 0x06,
  trap_repress = 0x07,
  get_table = 0x12,
  get_trace_table = 0x13,
  get_multi = 0x14,
  remove = 0x15,  // SubnAdmDelete
  get_response = 0x81,
  report_response = 0x86,
  get_table_response = 0x92,
  get_multi_response = 0x94,
  remove_response = 0x95,
};

inline constexpr std::uint8_t kResponseBit = 0x80;

/// The codes common to all classes. A class keeps its own in the high byte.
enum class Status : std::uint16_t {
  ok = 0x0000,
  busy = 0x0001,
  redirect = 0x0002,
  bad_version = 0x0004,
  unsupported_method = 0x0008,
  unsupported_attribute = 0x000C,
  invalid_value = 0x001C,
};

using AttributeId = std::uint16_t;

#define WEFT_MAD_HEADER(F)                              \
  F(base_version, std::uint8_t, 0, 8)                   \
  F(mgmt_class, MgmtClass, 8, 8, .hex = true)           \
  F(class_version, std::uint8_t, 16, 8)                 \
  F(method, Method, 24, 8, .hex = true)                 \
  F(status, Status, 32, 16, .hex = true)                \
  F(class_specific, std::uint16_t, 48, 16, .hex = true) \
  F(transaction_id, std::uint64_t, 64, 64, .hex = true) \
  F(attribute_id, AttributeId, 128, 16, .hex = true)    \
  F(attribute_modifier, std::uint32_t, 160, 32, .hex = true)

/// The 24 bytes that start every MAD.
struct MadHeader : Layout<24> {
  WEFT_FIELDS(MadHeader, WEFT_MAD_HEADER)
};

}  // namespace weft::wire
