#pragma once

// What differs between management classes: where a MAD's parts lie, and which method answers which.

#include <cstdint>
#include <optional>
#include <string>

#include "weft/wire/mad.hpp"

namespace weft::wire {

inline constexpr std::size_t kMaxClassHeaderSize = 40;

struct ClassLayout {
  std::size_t header_offset;  // of the class header, which ends where the data start
  std::size_t data_offset;
  std::size_t data_size;  // in one MAD; a directed SMP's includes its two paths
  bool has_rmpp;

  constexpr std::size_t header_size() const { return data_offset - header_offset; }
};

/// The second range of vendor classes, which have an OUI and RMPP.
constexpr bool has_oui(MgmtClass mgmt_class) {
  return mgmt_class >= MgmtClass{0x30} && mgmt_class <= MgmtClass{0x4F};
}

constexpr ClassLayout layout_of(MgmtClass mgmt_class) {
  if (has_oui(mgmt_class)) return {36, 40, 216, true};
  switch (mgmt_class) {
    case MgmtClass::smp: return {24, 64, 64, false};
    case MgmtClass::sa: return {36, 56, 200, true};
    case MgmtClass::directed_smp:
    case MgmtClass::performance:
    case MgmtClass::baseboard:
    case MgmtClass::snmp: return {24, 64, 192, false};
    case MgmtClass::device:
    case MgmtClass::device_admin:
    case MgmtClass::bis: return {36, 64, 192, true};
    default: return {24, 24, 232, false};
  }
}

#define WEFT_VENDOR_HEADER(F) F(oui, std::uint32_t, 8, 24, .hex = true)

/// The class header of the classes that have an OUI.
struct VendorHeader : Layout<4> {
  WEFT_FIELDS(VendorHeader, WEFT_VENDOR_HEADER)
};

inline constexpr std::uint8_t kSaClassVersion = 2;

#define WEFT_SA_HEADER(F)                    \
  F(sm_key, Secret, 0, 64)                   \
  F(attribute_offset, std::uint16_t, 64, 16) \
  F(component_mask, std::uint64_t, 96, 64, .hex = true)

/// The SA's class header. `attribute_offset` is the distance between records, in units of 8 bytes.
struct SaHeader : Layout<20> {
  WEFT_FIELDS(SaHeader, WEFT_SA_HEADER)
};

constexpr bool has_response_bit(Method method) {
  return (static_cast<std::uint8_t>(method) & kResponseBit) != 0;
}
constexpr Method with_response_bit(Method method) {
  return static_cast<Method>(static_cast<std::uint8_t>(method) | kResponseBit);
}
constexpr Method flip_response_bit(Method method) {
  return static_cast<Method>(static_cast<std::uint8_t>(method) ^ kResponseBit);
}

/// The SA's methods whose responses always go by RMPP.
constexpr bool asks_for_table(Method method) {
  return method == Method::get_table || method == Method::get_trace_table ||
         method == Method::get_multi;
}

/// Besides the methods with the response bit: TrapRepress, and a baseboard Send marked as one.
constexpr bool is_response(const MadHeader& header) {
  return has_response_bit(header.method()) || header.method() == Method::trap_repress ||
         (header.mgmt_class() == MgmtClass::baseboard && header.method() == Method::send &&
          (header.attribute_modifier() & 1U) != 0);
}

/// Nothing, if the MAD takes no response.
constexpr std::optional<Method> response_method(const MadHeader& request) {
  if (is_response(request)) return std::nullopt;
  switch (request.method()) {
    case Method::set: return Method::get_response;
    case Method::trap: return Method::trap_repress;
    case Method::send:
      if (request.mgmt_class() == MgmtClass::baseboard) return Method::send;
      return std::nullopt;
    default: return with_response_bit(request.method());
  }
}

/// "status 0x001c (invalid value)". The SA's own codes are named if the class is the SA's.
std::string describe(Status status, MgmtClass mgmt_class);

/// The SA's own status codes.
namespace sa_status {
inline constexpr Status kNoResources{0x0100};
inline constexpr Status kInvalidRequest{0x0200};
inline constexpr Status kNoRecords{0x0300};
inline constexpr Status kTooManyRecords{0x0400};
inline constexpr Status kInvalidGid{0x0500};
inline constexpr Status kInsufficientComponents{0x0600};
inline constexpr Status kDenied{0x0700};
}  // namespace sa_status

/// Bits of the capability mask in the SA's ClassPortInfo.
namespace sa_capability {
inline constexpr std::uint16_t kOptionalRecords = 1U << 8U;
inline constexpr std::uint16_t kMulticast = 1U << 9U;
inline constexpr std::uint16_t kMultiPath = 1U << 10U;
inline constexpr std::uint16_t kCapabilityMaskMatch = 1U << 13U;
}  // namespace sa_capability

}  // namespace weft::wire
