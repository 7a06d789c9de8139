#pragma once

// The SA records that mirror what the subnet manager has read from devices.

#include <cstdint>
#include <string_view>

#include "weft/wire/node_info.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/sm_info.hpp"
#include "weft/wire/tables.hpp"

namespace weft::wire {

#define WEFT_NODE_RECORD(F)                \
  F(lid, Lid, 0, 16, .mask = component(0)) \
  F(node_info, NodeInfo, 32, 320)          \
  F(description, NodeDescription, 352, 512)

struct NodeRecord : Layout<108> {
  static constexpr AttributeId kId = 0x0011;
  static constexpr std::string_view kName = "NodeRecord";
  WEFT_FIELDS(NodeRecord, WEFT_NODE_RECORD)
};

#define WEFT_PORT_INFO_RECORD(F)                                                           \
  F(endport_lid, Lid, 0, 16, .mask = component(0))                                         \
  F(port, PortNumber, 16, 8, .mask = component(1))                                         \
  F(options, std::uint8_t, 24, 8, .hex = true, .mask = component(2), .match = Match::none) \
  F(port_info, PortInfo, 32, 512)

struct PortInfoRecord : Layout<68> {
  static constexpr AttributeId kId = 0x0012;
  static constexpr std::string_view kName = "PortInfoRecord";
  WEFT_FIELDS(PortInfoRecord, WEFT_PORT_INFO_RECORD)
};

#define WEFT_SL_TO_VL_RECORD(F)                           \
  F(lid, Lid, 0, 16, .mask = component(0))                \
  F(input_port, PortNumber, 16, 8, .mask = component(1))  \
  F(output_port, PortNumber, 24, 8, .mask = component(2)) \
  F(table, SlToVlTable, 64, 64)

struct SlToVlTableRecord : Layout<16> {
  static constexpr AttributeId kId = 0x0013;
  static constexpr std::string_view kName = "SLtoVLMappingTableRecord";
  WEFT_FIELDS(SlToVlTableRecord, WEFT_SL_TO_VL_RECORD)
};

#define WEFT_SWITCH_INFO_RECORD(F)         \
  F(lid, Lid, 0, 16, .mask = component(0)) \
  F(switch_info, SwitchInfo, 32, 160)

struct SwitchInfoRecord : Layout<24> {
  static constexpr AttributeId kId = 0x0014;
  static constexpr std::string_view kName = "SwitchInfoRecord";
  WEFT_FIELDS(SwitchInfoRecord, WEFT_SWITCH_INFO_RECORD)
};

#define WEFT_LFT_RECORD(F)                              \
  F(lid, Lid, 0, 16, .mask = component(0))              \
  F(block, std::uint16_t, 16, 16, .mask = component(1)) \
  F(table, LinearForwardingTable, 64, 512)

struct LinearForwardingTableRecord : Layout<72> {
  static constexpr AttributeId kId = 0x0015;
  static constexpr std::string_view kName = "LinearForwardingTableRecord";
  WEFT_FIELDS(LinearForwardingTableRecord, WEFT_LFT_RECORD)
};

#define WEFT_MFT_RECORD(F)                               \
  F(lid, Lid, 0, 16, .mask = component(0))               \
  F(position, std::uint8_t, 16, 4, .mask = component(1)) \
  F(block, std::uint16_t, 23, 9, .mask = component(3))   \
  F(table, MulticastForwardingTable, 64, 512)

struct MulticastForwardingTableRecord : Layout<72> {
  static constexpr AttributeId kId = 0x0017;
  static constexpr std::string_view kName = "MulticastForwardingTableRecord";
  WEFT_FIELDS(MulticastForwardingTableRecord, WEFT_MFT_RECORD)
};

#define WEFT_SM_INFO_RECORD(F)             \
  F(lid, Lid, 0, 16, .mask = component(0)) \
  F(sm_info, SmInfo, 32, 168)

struct SmInfoRecord : Layout<25> {
  static constexpr AttributeId kId = 0x0018;
  static constexpr std::string_view kName = "SMInfoRecord";
  WEFT_FIELDS(SmInfoRecord, WEFT_SM_INFO_RECORD)
};

#define WEFT_LINK_RECORD(F)                             \
  F(from_lid, Lid, 0, 16, .mask = component(0))         \
  F(from_port, PortNumber, 16, 8, .mask = component(1)) \
  F(to_port, PortNumber, 24, 8, .mask = component(2))   \
  F(to_lid, Lid, 32, 16, .mask = component(3))

struct LinkRecord : Layout<6> {
  static constexpr AttributeId kId = 0x0020;
  static constexpr std::string_view kName = "LinkRecord";
  WEFT_FIELDS(LinkRecord, WEFT_LINK_RECORD)
};

#define WEFT_GUID_INFO_RECORD(F)                      \
  F(lid, Lid, 0, 16, .mask = component(0))            \
  F(block, std::uint8_t, 16, 8, .mask = component(1)) \
  F(guids, GuidInfo, 64, 512, .mask = component(4, 8))

struct GuidInfoRecord : Layout<72> {
  static constexpr AttributeId kId = 0x0030;
  static constexpr std::string_view kName = "GUIDInfoRecord";
  WEFT_FIELDS(GuidInfoRecord, WEFT_GUID_INFO_RECORD)
};

#define WEFT_P_KEY_TABLE_RECORD(F)                      \
  F(lid, Lid, 0, 16, .mask = component(0))              \
  F(block, std::uint16_t, 16, 16, .mask = component(1)) \
  F(port, PortNumber, 32, 8, .mask = component(2))      \
  F(table, PKeyTable, 64, 512)

struct PKeyTableRecord : Layout<72> {
  static constexpr AttributeId kId = 0x0033;
  static constexpr std::string_view kName = "P_KeyTableRecord";
  WEFT_FIELDS(PKeyTableRecord, WEFT_P_KEY_TABLE_RECORD)
};

#define WEFT_VL_ARBITRATION_RECORD(F)                     \
  F(lid, Lid, 0, 16, .mask = component(0))                \
  F(output_port, PortNumber, 16, 8, .mask = component(1)) \
  F(block, std::uint8_t, 24, 8, .mask = component(2))     \
  F(table, VlArbitrationTable, 64, 512)

struct VlArbitrationTableRecord : Layout<72> {
  static constexpr AttributeId kId = 0x0036;
  static constexpr std::string_view kName = "VLArbitrationTableRecord";
  WEFT_FIELDS(VlArbitrationTableRecord, WEFT_VL_ARBITRATION_RECORD)
};

}  // namespace weft::wire
