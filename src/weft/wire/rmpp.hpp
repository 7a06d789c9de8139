#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

inline constexpr std::uint8_t kRmppVersion = 1;
inline constexpr std::uint8_t kUnspecifiedResponseTime = 31;

enum class RmppType : std::uint8_t { none, data, ack, stop, abort };

/// STOP carries `no_resources`; ABORT carries one of the codes from 118 up.
enum class RmppStatus : std::uint8_t {
  normal = 0,
  no_resources = 1,
  took_too_long = 118,
  inconsistent_length = 119,
  inconsistent_first = 120,
  bad_type = 121,
  window_too_small = 122,
  segment_too_big = 123,
  illegal_status = 124,
  bad_version = 125,
  too_many_retries = 126,
  unspecified = 127,
};

constexpr std::string_view name_of(RmppStatus status) {
  switch (status) {
    case RmppStatus::normal: return "normal";
    case RmppStatus::no_resources: return "the receiver lacks resources";
    case RmppStatus::took_too_long: return "the transfer took too long";
    case RmppStatus::inconsistent_length: return "the last segment disagrees with the length";
    case RmppStatus::inconsistent_first: return "the First flag disagrees with the segment number";
    case RmppStatus::bad_type: return "unknown packet type";
    case RmppStatus::window_too_small: return "the window shrank";
    case RmppStatus::segment_too_big: return "an unsent segment was acknowledged";
    case RmppStatus::illegal_status: return "illegal status";
    case RmppStatus::bad_version: return "unsupported version";
    case RmppStatus::too_many_retries: return "too many retries";
    case RmppStatus::unspecified: return "no reason given";
  }
  return {};
}

// `payload_length` is for DATA and `window_last` for ACK.
#define WEFT_RMPP_HEADER(F)                 \
  WEFT_MAD_HEADER(F)                        \
  F(rmpp_version, std::uint8_t, 192, 8)     \
  F(rmpp_type, RmppType, 200, 8)            \
  F(response_time, std::uint8_t, 208, 5)    \
  F(last, bool, 213, 1)                     \
  F(first, bool, 214, 1)                    \
  F(active, bool, 215, 1)                   \
  F(rmpp_status, RmppStatus, 216, 8)        \
  F(segment, std::uint32_t, 224, 32)        \
  F(payload_length, std::uint32_t, 256, 32) \
  F(window_last, std::uint32_t, 256, 32)

/// The 36 bytes that start a MAD of a class that has RMPP. Without `active` the MAD is ordinary.
struct RmppHeader : Layout<36> {
  WEFT_FIELDS(RmppHeader, WEFT_RMPP_HEADER)
};

/// A whole MAD of such a class.
struct RmppPacket : Layout<kMadSize> {
  WEFT_FIELDS(RmppPacket, WEFT_RMPP_HEADER)
};

}  // namespace weft::wire
