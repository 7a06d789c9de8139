#pragma once

#include <cstdint>
#include <string_view>

#include "weft/wire/mad.hpp"

namespace weft::wire {

enum class NodeType : std::uint8_t { adapter = 1, switch_node = 2, router = 3 };

constexpr std::string_view name_of(NodeType type) {
  switch (type) {
    case NodeType::adapter: return "adapter";
    case NodeType::switch_node: return "switch";
    case NodeType::router: return "router";
  }
  return {};
}

/// Port 255 means "no route" in a forwarding table.
inline constexpr PortNumber kMaxPorts = 254;

#define WEFT_NODE_DESCRIPTION(F) F(text, std::string_view, 0, 512, .mask = component(14))

/// Set by whoever runs the node: pass it through printable() before showing it.
struct NodeDescription : Layout<64> {
  static constexpr AttributeId kId = 0x0010;
  static constexpr std::string_view kName = "NodeDescription";
  WEFT_FIELDS(NodeDescription, WEFT_NODE_DESCRIPTION)
};

#define WEFT_NODE_INFO(F)                                                  \
  F(base_version, std::uint8_t, 0, 8, .mask = component(2))                \
  F(class_version, std::uint8_t, 8, 8, .mask = component(3))               \
  F(node_type, NodeType, 16, 8, .mask = component(4))                      \
  F(port_count, PortNumber, 24, 8, .mask = component(5))                   \
  F(system_guid, Guid, 32, 64, .mask = component(6))                       \
  F(node_guid, Guid, 96, 64, .mask = component(7))                         \
  F(port_guid, Guid, 160, 64, .mask = component(8))                        \
  F(partition_cap, std::uint16_t, 224, 16, .mask = component(9))           \
  F(device_id, std::uint16_t, 240, 16, .hex = true, .mask = component(10)) \
  F(revision, std::uint32_t, 256, 32, .hex = true, .mask = component(11))  \
  F(local_port, PortNumber, 288, 8, .mask = component(12))                 \
  F(vendor_id, std::uint32_t, 296, 24, .hex = true, .mask = component(13))

struct NodeInfo : Layout<40> {
  static constexpr AttributeId kId = 0x0011;
  static constexpr std::string_view kName = "NodeInfo";
  WEFT_FIELDS(NodeInfo, WEFT_NODE_INFO)
};

#define WEFT_SWITCH_INFO(F)                                                      \
  F(linear_fdb_cap, std::uint16_t, 0, 16, .mask = component(2))                  \
  F(random_fdb_cap, std::uint16_t, 16, 16, .mask = component(3))                 \
  F(multicast_fdb_cap, std::uint16_t, 32, 16, .mask = component(4))              \
  F(linear_fdb_top, Lid, 48, 16, .mask = component(5))                           \
  F(default_port, PortNumber, 64, 8, .mask = component(6))                       \
  F(default_multicast_primary_port, PortNumber, 72, 8, .mask = component(7))     \
  F(default_multicast_not_primary_port, PortNumber, 80, 8, .mask = component(8)) \
  F(life_time, std::uint8_t, 88, 5, .mask = component(9))                        \
  F(port_state_change, bool, 93, 1, .mask = component(10))                       \
  F(optimized_sl_to_vl, std::uint8_t, 94, 2, .mask = component(11))              \
  F(lids_per_port, std::uint16_t, 96, 16, .mask = component(12))                 \
  F(partition_enforcement_cap, std::uint16_t, 112, 16, .mask = component(13))    \
  F(inbound_enforcement_cap, bool, 128, 1, .mask = component(14))                \
  F(outbound_enforcement_cap, bool, 129, 1, .mask = component(15))               \
  F(filter_raw_inbound_cap, bool, 130, 1, .mask = component(16))                 \
  F(filter_raw_outbound_cap, bool, 131, 1, .mask = component(17))                \
  F(enhanced_port0, bool, 132, 1, .mask = component(18))                         \
  F(multicast_fdb_top, Lid, 144, 16)

/// Writing 1 to `port_state_change` clears it; writing 0 leaves it.
struct SwitchInfo : Layout<20> {
  static constexpr AttributeId kId = 0x0012;
  static constexpr std::string_view kName = "SwitchInfo";
  WEFT_FIELDS(SwitchInfo, WEFT_SWITCH_INFO)
};

}  // namespace weft::wire
