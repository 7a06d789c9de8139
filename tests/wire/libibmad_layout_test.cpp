// Our simulator shares our layouts, and so would share their mistakes. libibmad does not.

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <set>
#include <string>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/wire/catalog.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/hardware_info.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/performance.hpp"
#include "weft/wire/rmpp.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"
#include "weft/wire/smp.hpp"

namespace weft::wire {
namespace {

using MadBytes = std::array<std::uint8_t, kMadSize>;
using Pairs = std::vector<std::pair<std::string_view, int>>;

struct Bits {
  std::size_t offset = 0;
  std::size_t width = 0;
};

/// Found by setting each bit in turn, and asking libibmad whether the field has changed.
Bits bits_of(int their_field) {
  Bits bits;
  for (std::size_t bit = 0; bit < kMadSize * 8; ++bit) {
    MadBytes bytes{};
    MadBytes value{};
    write_bits(bytes.data(), bit, 1, 1);
    mad_decode_field(bytes.data(), static_cast<MAD_FIELDS>(their_field), value.data());
    if (value != MadBytes{} && bits.width++ == 0) bits.offset = bit;
  }
  return bits;
}

void expect_same_field(Field ours, int their_field, std::size_t base = 0) {
  const auto theirs = static_cast<MAD_FIELDS>(their_field);
  SCOPED_TRACE(std::string(ours.name) + " and " + mad_field_name(theirs));
  ours.offset += base;
  const Bits bits = bits_of(theirs);
  EXPECT_EQ(ours.offset, bits.offset);
  ASSERT_EQ(ours.width, bits.width);

  Random random(their_field);
  MadBytes bytes{};
  for (std::uint8_t& byte : bytes) byte = random.next();
  if (ours.width > 64) return;
  EXPECT_EQ(read_bits(bytes.data(), ours.offset, ours.width),
            ours.width == 64 ? mad_get_field64(bytes.data(), 0, theirs)
                             : mad_get_field(bytes.data(), 0, theirs));
}

std::vector<Field> leaves_of(std::span<const Field> fields) {
  std::vector<Field> leaves;
  for_each_leaf(fields, [&](const Field& field) { leaves.push_back(field); });
  return leaves;
}

void expect_pairs(std::span<const Field> fields, const Pairs& pairs) {
  for (const auto& [name, theirs] : pairs) {
    const auto ours = std::ranges::find(fields, name, &Field::name);
    ASSERT_NE(ours, fields.end()) << name;
    expect_same_field(*ours, theirs);
  }
}

/// Each of libibmad's fields in the ranges, ends included, is exactly one of ours, and each of
/// ours is one of those or is named in `unknown`.
void expect_ranges(std::span<const Field> fields, const std::vector<std::pair<int, int>>& ranges,
                   const std::set<std::string_view>& unknown = {}) {
  std::vector<std::pair<std::size_t, int>> theirs;
  for (const auto& [first, last] : ranges) {
    for (int field = first; field <= last; ++field)
      theirs.emplace_back(bits_of(field).offset, field);
  }
  std::ranges::sort(theirs);
  std::vector<Field> ours = leaves_of(fields);
  std::erase_if(ours, [&](const Field& field) { return unknown.contains(field.name); });
  ASSERT_EQ(ours.size(), theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) expect_same_field(ours[i], theirs[i].second);
}

TEST(Libibmad, PortInfoExtended) {
  expect_ranges(PortInfoExtended::kFields,
                {{IB_PORT_EXT_CAPMASK_F, IB_PORT_EXT_FEC_MODE_ACTIVE_F}});
  EXPECT_EQ(PortInfoExtended::kId, IB_ATTR_PORT_INFO_EXT);
}

TEST(Libibmad, Headers) {
  expect_pairs(Smp::kFields, {{"base_version", IB_MAD_BASEVER_F},
                              {"mgmt_class", IB_MAD_MGMTCLASS_F},
                              {"class_version", IB_MAD_CLASSVER_F},
                              {"status", IB_MAD_STATUS_F},
                              {"transaction_id", IB_MAD_TRID_F},
                              {"attribute_id", IB_MAD_ATTRID_F},
                              {"attribute_modifier", IB_MAD_ATTRMOD_F},
                              {"returning", IB_DRSMP_DIRECTION_F},
                              {"smp_status", IB_DRSMP_STATUS_F},
                              {"hop_pointer", IB_DRSMP_HOPPTR_F},
                              {"hop_count", IB_DRSMP_HOPCNT_F},
                              {"m_key", IB_MAD_MKEY_F},
                              {"dr_slid", IB_DRSMP_DRSLID_F},
                              {"dr_dlid", IB_DRSMP_DRDLID_F},
                              {"initial_path", IB_DRSMP_PATH_F},
                              {"return_path", IB_DRSMP_RPATH_F}});
  expect_pairs(RmppHeader::kFields, {{"rmpp_version", IB_SA_RMPP_VERS_F},
                                     {"rmpp_type", IB_SA_RMPP_TYPE_F},
                                     {"response_time", IB_SA_RMPP_RESP_F},
                                     {"rmpp_status", IB_SA_RMPP_STATUS_F},
                                     {"segment", IB_SA_RMPP_SEGNUM_F},
                                     {"payload_length", IB_SA_RMPP_LEN_F},
                                     {"window_last", IB_SA_RMPP_NEWWIN_F}});
  const std::size_t sa = layout_of(MgmtClass::sa).header_offset * 8;
  expect_same_field(SaHeader::Fields::sm_key, IB_SA_MKEY_F, sa);
  expect_same_field(SaHeader::Fields::attribute_offset, IB_SA_ATTROFFS_F, sa);
  expect_same_field(SaHeader::Fields::component_mask, IB_SA_COMPMASK_F, sa);
  expect_same_field(VendorHeader::Fields::oui, IB_VEND2_OUI_F,
                    layout_of(MgmtClass{0x30}).header_offset * 8);
}

TEST(Libibmad, FieldsThatItSplitsOrJoinsDifferently) {
  RmppPacket packet;
  packet.set_method(Method::get_table_response);
  packet.set_active(true);
  packet.set_last(true);
  EXPECT_EQ(mad_get_field(packet.bytes.data(), 0, IB_MAD_METHOD_F), IB_MAD_METHOD_GET_TABLE);
  EXPECT_EQ(mad_get_field(packet.bytes.data(), 0, IB_MAD_RESPONSE_F), 1U);
  EXPECT_EQ(mad_get_field(packet.bytes.data(), 0, IB_SA_RMPP_FLAGS_F),
            IB_RMPP_FLAG_ACTIVE | IB_RMPP_FLAG_LAST);
}

TEST(Libibmad, DataOffsets) {
  const auto data_of = [](int mgmt_class) {
    const ClassLayout layout = layout_of(static_cast<MgmtClass>(mgmt_class));
    return std::pair<int, int>(layout.data_offset, layout.data_size);
  };
  EXPECT_EQ(data_of(IB_SMI_CLASS), std::pair(IB_SMP_DATA_OFFS, IB_SMP_DATA_SIZE));
  EXPECT_EQ(data_of(IB_SA_CLASS), std::pair(IB_SA_DATA_OFFS, IB_SA_DATA_SIZE));
  EXPECT_EQ(data_of(IB_PERFORMANCE_CLASS), std::pair(IB_PC_DATA_OFFS, IB_PC_DATA_SZ));
  EXPECT_EQ(data_of(IB_BOARD_MGMT_CLASS), std::pair(IB_BM_DATA_OFFS, IB_BM_DATA_SZ));
  EXPECT_EQ(data_of(IB_VENDOR_RANGE1_START_CLASS),
            std::pair(IB_VENDOR_RANGE1_DATA_OFFS, IB_VENDOR_RANGE1_DATA_SIZE));
  EXPECT_EQ(data_of(IB_VENDOR_RANGE2_END_CLASS),
            std::pair(IB_VENDOR_RANGE2_DATA_OFFS, IB_VENDOR_RANGE2_DATA_SIZE));
}

TEST(Libibmad, SubnetManagementAttributes) {
  expect_ranges(NodeInfo::kFields, {{IB_NODE_FIRST_F, IB_NODE_LAST_F - 1}});
  expect_ranges(NodeDescription::kFields, {{IB_NODE_DESC_F, IB_NODE_DESC_F}});
  expect_ranges(SwitchInfo::kFields, {{IB_SW_FIRST_F, IB_SW_LAST_F - 1}});
  expect_ranges(SmInfo::kFields, {{IB_SMINFO_GUID_F, IB_SMINFO_STATE_F}});
  expect_ranges(PortInfo::kFields,
                {{IB_PORT_FIRST_F, IB_PORT_LAST_F - 1},
                 {IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F}},
                {"link_speed_ext2_active", "link_speed_ext2_supported", "link_speed_ext2_enabled"});
  expect_ranges(MlnxPortInfo::kFields,
                {{IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F}});
  EXPECT_EQ(bits_of(IB_LINEAR_FORW_TBL_F).width, LinearForwardingTable::kSize * 8);
  expect_same_field(GuidInfo::kFields[0], IB_GUID_GUID0_F);
}

TEST(Libibmad, Notices) {
  expect_ranges(Notice::kFields, {{IB_NOTICE_IS_GENERIC_F, IB_NOTICE_DATA_DETAILS_F}},
                {"issuer_gid"});
  const std::size_t details = Notice::Fields::details.offset;
  expect_same_field(LinkStateDetails::Fields::switch_lid, IB_NOTICE_DATA_LID_F, details);
  expect_same_field(LocalChangeDetails::Fields::lid, IB_NOTICE_DATA_144_LID_F, details);
  expect_same_field(LocalChangeDetails::Fields::capability_mask, IB_NOTICE_DATA_144_CAPMASK_F,
                    details);
}

TEST(Libibmad, PerformanceAttributes) {
  expect_ranges(ClassPortInfo::kFields, {{IB_CPI_BASEVER_F, IB_CPI_TRAP_QKEY_F}});
  expect_ranges(PortCounters::kFields, {{IB_PC_FIRST_F, IB_PC_LAST_F - 1}});
  expect_ranges(PortCountersExtended::kFields,
                {{IB_PC_EXT_FIRST_F, IB_PC_EXT_LAST_F - 1},
                 {IB_PC_EXT_COUNTER_SELECT2_F, IB_PC_EXT_XMT_WAIT_F}});
}

TEST(Libibmad, SaRecords) {
  expect_ranges(NodeRecord::kFields, {{IB_SA_NR_FIRST_F, IB_SA_NR_LAST_F - 1}});
  expect_pairs(PathRecord::kFields, {{"dgid", IB_SA_PR_DGID_F},
                                     {"sgid", IB_SA_PR_SGID_F},
                                     {"dlid", IB_SA_PR_DLID_F},
                                     {"slid", IB_SA_PR_SLID_F},
                                     {"path_count", IB_SA_PR_NPATH_F},
                                     {"sl", IB_SA_PR_SL_F}});
  expect_pairs(MultiPathRecord::kFields, {{"path_count", IB_SA_MP_NPATH_F},
                                          {"sgid_count", IB_SA_MP_NSRC_F},
                                          {"dgid_count", IB_SA_MP_NDEST_F}});
  EXPECT_EQ(bits_of(IB_SA_MP_GID0_F).offset, MultiPathRecord::kSize * 8);
  expect_pairs(McMemberRecord::kFields, {{"mgid", IB_SA_MCM_MGID_F},
                                         {"port_gid", IB_SA_MCM_PORTGID_F},
                                         {"q_key", IB_SA_MCM_QKEY_F},
                                         {"mlid", IB_SA_MCM_MLID_F},
                                         {"sl", IB_SA_MCM_SL_F},
                                         {"mtu", IB_SA_MCM_MTU_F},
                                         {"rate", IB_SA_MCM_RATE_F},
                                         {"traffic_class", IB_SA_MCM_TCLASS_F},
                                         {"p_key", IB_SA_MCM_PKEY_F},
                                         {"flow_label", IB_SA_MCM_FLOW_LABEL_F},
                                         {"join_state", IB_SA_MCM_JOIN_STATE_F},
                                         {"proxy_join", IB_SA_MCM_PROXY_JOIN_F}});
  expect_pairs(ServiceRecord::kFields, {{"service_id", IB_SA_SR_ID_F},
                                        {"gid", IB_SA_SR_GID_F},
                                        {"p_key", IB_SA_SR_PKEY_F},
                                        {"lease_seconds", IB_SA_SR_LEASE_F},
                                        {"key", IB_SA_SR_KEY_F},
                                        {"name", IB_SA_SR_NAME_F}});
  EXPECT_EQ(bits_of(IB_SA_SR_DATA_F).offset, ServiceRecord::Fields::data8.offset);
  expect_pairs(GuidInfoRecord::kFields,
               {{"lid", IB_SA_GIR_LID_F}, {"block", IB_SA_GIR_BLOCKNUM_F}});
  for (int i = 0; i < 8; ++i) {
    expect_same_field(GuidInfo::kFields[0], IB_SA_GIR_GUID0_F + i,
                      GuidInfoRecord::Fields::guids.offset + 64 * i);
  }
}

TEST(Libibmad, AttributeIds) {
  const std::vector<std::pair<AttributeId, int>> ids{
      {ClassPortInfo::kId, CLASS_PORT_INFO},
      {Notice::kId, NOTICE},
      {NodeDescription::kId, IB_ATTR_NODE_DESC},
      {NodeInfo::kId, IB_ATTR_NODE_INFO},
      {SwitchInfo::kId, IB_ATTR_SWITCH_INFO},
      {GuidInfo::kId, IB_ATTR_GUID_INFO},
      {PortInfo::kId, IB_ATTR_PORT_INFO},
      {PKeyTable::kId, IB_ATTR_PKEY_TBL},
      {SlToVlTable::kId, IB_ATTR_SLVL_TABLE},
      {VlArbitrationTable::kId, IB_ATTR_VL_ARBITRATION},
      {LinearForwardingTable::kId, IB_ATTR_LINEARFORWTBL},
      {MulticastForwardingTable::kId, IB_ATTR_MULTICASTFORWTBL},
      {SmInfo::kId, IB_ATTR_SMINFO},
      {MlnxPortInfo::kId, IB_ATTR_MLNX_EXT_PORT_INFO},
      {PortCounters::kId, IB_GSI_PORT_COUNTERS},
      {PortCountersExtended::kId, IB_GSI_PORT_COUNTERS_EXT},
      {InformInfo::kId, IB_SA_ATTR_INFORMINFO},
      {NodeRecord::kId, IB_SA_ATTR_NODERECORD},
      {PortInfoRecord::kId, IB_SA_ATTR_PORTINFORECORD},
      {SlToVlTableRecord::kId, IB_SA_ATTR_SL2VLTABLERECORD},
      {SwitchInfoRecord::kId, IB_SA_ATTR_SWITCHINFORECORD},
      {LinearForwardingTableRecord::kId, IB_SA_ATTR_LFTRECORD},
      {MulticastForwardingTableRecord::kId, IB_SA_ATTR_MFTRECORD},
      {SmInfoRecord::kId, IB_SA_ATTR_SMINFORECORD},
      {LinkRecord::kId, IB_SA_ATTR_LINKRECORD},
      {GuidInfoRecord::kId, IB_SA_ATTR_GUIDINFORECORD},
      {ServiceRecord::kId, IB_SA_ATTR_SERVICERECORD},
      {PKeyTableRecord::kId, IB_SA_ATTR_PKEYTABLERECORD},
      {PathRecord::kId, IB_SA_ATTR_PATHRECORD},
      {VlArbitrationTableRecord::kId, IB_SA_ATTR_VLARBTABLERECORD},
      {McMemberRecord::kId, IB_SA_ATTR_MCRECORD},
      {MultiPathRecord::kId, IB_SA_ATTR_MULTIPATH},
      {InformInfoRecord::kId, IB_SA_ATTR_INFORMINFORECORD}};
  for (const auto& [ours, theirs] : ids) EXPECT_EQ(ours, theirs);
}

}  // namespace
}  // namespace weft::wire
