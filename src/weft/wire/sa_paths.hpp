#pragma once

// The SA records that describe paths and multicast groups.

#include <cstdint>
#include <string_view>

#include "weft/wire/node_info.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::wire {

/// How to read the MTU, rate or lifetime that follows it. `best` is the largest MTU or rate, and
/// the shortest lifetime. A query that leaves the selector out means `exactly`.
enum class Selector : std::uint8_t { greater_than, less_than, exactly, best };

constexpr std::string_view name_of(Selector selector) {
  switch (selector) {
    case Selector::greater_than: return "greater than";
    case Selector::less_than: return "less than";
    case Selector::exactly: return "exactly";
    case Selector::best: return "best";
  }
  return {};
}

#define WEFT_PATH_RECORD(F)                                                           \
  F(service_id, std::uint64_t, 0, 64, .hex = true, .mask = component(0, 2))           \
  F(dgid, Gid, 64, 128, .mask = component(2))                                         \
  F(sgid, Gid, 192, 128, .mask = component(3))                                        \
  F(dlid, Lid, 320, 16, .mask = component(4))                                         \
  F(slid, Lid, 336, 16, .mask = component(5))                                         \
  F(raw_traffic, bool, 352, 1, .mask = component(6))                                  \
  F(flow_label, std::uint32_t, 356, 20, .mask = component(8))                         \
  F(hop_limit, std::uint8_t, 376, 8, .mask = component(9))                            \
  F(traffic_class, std::uint8_t, 384, 8, .mask = component(10))                       \
  F(reversible, bool, 392, 1, .mask = component(11), .match = Match::all_bits)        \
  F(path_count, std::uint8_t, 393, 7, .mask = component(12), .match = Match::none)    \
  F(p_key, PKey, 400, 16, .mask = component(13), .match = Match::partition)           \
  F(qos_class, std::uint16_t, 416, 12, .mask = component(14))                         \
  F(sl, std::uint8_t, 428, 4, .mask = component(15))                                  \
  F(mtu_selector, Selector, 432, 2, .mask = component(16), .match = Match::none)      \
  F(mtu, Mtu, 434, 6, .mask = component(17), .match = Match::selected)                \
  F(rate_selector, Selector, 440, 2, .mask = component(18), .match = Match::none)     \
  F(rate, Rate, 442, 6, .mask = component(19), .match = Match::selected_rate)         \
  F(lifetime_selector, Selector, 448, 2, .mask = component(20), .match = Match::none) \
  F(lifetime, std::uint8_t, 450, 6, .mask = component(21), .match = Match::selected)  \
  F(preference, std::uint8_t, 456, 8, .mask = component(22))

struct PathRecord : Layout<64> {
  static constexpr AttributeId kId = 0x0035;
  static constexpr std::string_view kName = "PathRecord";
  WEFT_FIELDS(PathRecord, WEFT_PATH_RECORD)
};

#define WEFT_MULTI_PATH_RECORD(F)                                                    \
  F(raw_traffic, bool, 0, 1, .mask = component(0))                                   \
  F(flow_label, std::uint32_t, 4, 20, .mask = component(2))                          \
  F(hop_limit, std::uint8_t, 24, 8, .mask = component(3))                            \
  F(traffic_class, std::uint8_t, 32, 8, .mask = component(4))                        \
  F(reversible, bool, 40, 1, .mask = component(5), .match = Match::all_bits)         \
  F(path_count, std::uint8_t, 41, 7, .mask = component(6), .match = Match::none)     \
  F(p_key, PKey, 48, 16, .mask = component(7), .match = Match::partition)            \
  F(qos_class, std::uint16_t, 64, 12, .mask = component(8))                          \
  F(sl, std::uint8_t, 76, 4, .mask = component(9))                                   \
  F(mtu_selector, Selector, 80, 2, .mask = component(10), .match = Match::none)      \
  F(mtu, Mtu, 82, 6, .mask = component(11), .match = Match::selected)                \
  F(rate_selector, Selector, 88, 2, .mask = component(12), .match = Match::none)     \
  F(rate, Rate, 90, 6, .mask = component(13), .match = Match::selected_rate)         \
  F(lifetime_selector, Selector, 96, 2, .mask = component(14), .match = Match::none) \
  F(lifetime, std::uint8_t, 98, 6, .mask = component(15), .match = Match::selected)  \
  F(service_id_high, std::uint8_t, 104, 8, .hex = true, .mask = component(16))       \
  F(independence, std::uint8_t, 112, 2, .mask = component(17), .match = Match::none) \
  F(sgid_count, std::uint8_t, 120, 8, .mask = component(19), .match = Match::none)   \
  F(dgid_count, std::uint8_t, 128, 8, .mask = component(20), .match = Match::none)   \
  F(service_id_low, std::uint64_t, 136, 56, .hex = true, .mask = component(21))

/// The source GIDs follow it, then the destination GIDs. GetMulti answers it with PathRecords.
struct MultiPathRecord : Layout<24> {
  static constexpr AttributeId kId = 0x003A;
  static constexpr std::string_view kName = "MultiPathRecord";
  WEFT_FIELDS(MultiPathRecord, WEFT_MULTI_PATH_RECORD)
};

#define WEFT_TRACE_RECORD(F)                            \
  F(gid_prefix, std::uint64_t, 0, 64, .hex = true)      \
  F(id_generation, std::uint16_t, 64, 16)               \
  F(node_type, NodeType, 88, 8)                         \
  F(node_id, std::uint64_t, 96, 64, .hex = true)        \
  F(chassis_id, std::uint64_t, 160, 64, .hex = true)    \
  F(entry_port_id, std::uint64_t, 224, 64, .hex = true) \
  F(exit_port_id, std::uint64_t, 288, 64, .hex = true)  \
  F(entry_port, PortNumber, 352, 8)                     \
  F(exit_port, PortNumber, 360, 8)

/// One node of a path. GetTraceTable asks for these with a PathRecord.
struct TraceRecord : Layout<46> {
  static constexpr AttributeId kId = 0x0039;
  static constexpr std::string_view kName = "TraceRecord";
  WEFT_FIELDS(TraceRecord, WEFT_TRACE_RECORD)
};

/// Bits of McMemberRecord's join_state.
namespace join_state {
inline constexpr std::uint8_t kFullMember = 1;
inline constexpr std::uint8_t kNonMember = 2;
inline constexpr std::uint8_t kSendOnlyNonMember = 4;
inline constexpr std::uint8_t kSendOnlyFullMember = 8;
}  // namespace join_state

#define WEFT_MC_MEMBER_RECORD(F)                                                      \
  F(mgid, Gid, 0, 128, .mask = component(0))                                          \
  F(port_gid, Gid, 128, 128, .mask = component(1))                                    \
  F(q_key, std::uint32_t, 256, 32, .hex = true, .mask = component(2))                 \
  F(mlid, Lid, 288, 16, .mask = component(3))                                         \
  F(mtu_selector, Selector, 304, 2, .mask = component(4), .match = Match::none)       \
  F(mtu, Mtu, 306, 6, .mask = component(5), .match = Match::selected)                 \
  F(traffic_class, std::uint8_t, 312, 8, .mask = component(6))                        \
  F(p_key, PKey, 320, 16, .mask = component(7), .match = Match::partition)            \
  F(rate_selector, Selector, 336, 2, .mask = component(8), .match = Match::none)      \
  F(rate, Rate, 338, 6, .mask = component(9), .match = Match::selected_rate)          \
  F(lifetime_selector, Selector, 344, 2, .mask = component(10), .match = Match::none) \
  F(lifetime, std::uint8_t, 346, 6, .mask = component(11), .match = Match::selected)  \
  F(sl, std::uint8_t, 352, 4, .mask = component(12))                                  \
  F(flow_label, std::uint32_t, 356, 20, .mask = component(13))                        \
  F(hop_limit, std::uint8_t, 376, 8, .mask = component(14))                           \
  F(scope, std::uint8_t, 384, 4, .mask = component(15))                               \
  F(join_state, std::uint8_t, 388, 4, .hex = true, .mask = component(16),             \
    .match = Match::all_bits)                                                         \
  F(proxy_join, bool, 392, 1, .mask = component(17))

struct McMemberRecord : Layout<52> {
  static constexpr AttributeId kId = 0x0038;
  static constexpr std::string_view kName = "MCMemberRecord";
  WEFT_FIELDS(McMemberRecord, WEFT_MC_MEMBER_RECORD)
};

}  // namespace weft::wire
