// libibmad knows few of the SA's fields and none of their mask bits. OpenSM's header knows all.

#include <endian.h>
#include <gtest/gtest.h>
#include <iba/ib_types.h>
#include <infiniband/verbs.h>

#include <cstddef>

#include "weft/wire/sa_match.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"

#define EXPECT_MASK(Record, field, their_mask) expect_mask(Record::Fields::field, their_mask)

#define EXPECT_PLACE(Record, field, Theirs, member, their_mask) \
  expect_place(Record::Fields::field, offsetof(Theirs, member), sizeof(Theirs::member), their_mask)

namespace weft::wire {
namespace {

void expect_mask(const Field& field, std::uint64_t their_mask) {
  EXPECT_EQ(field.mask, be64toh(their_mask)) << field.name;
}

/// Their structures often pack several fields into one member.
void expect_place(const Field& field, std::size_t offset, std::size_t size,
                  std::uint64_t their_mask) {
  EXPECT_GE(field.offset, offset * 8) << field.name;
  EXPECT_LE(field.offset + field.width, (offset + size) * 8) << field.name;
  expect_mask(field, their_mask);
}

TEST(OpenSmHeaders, NodeRecord) {
  EXPECT_PLACE(NodeRecord, lid, ib_node_record_t, lid, IB_NR_COMPMASK_LID);
  EXPECT_PLACE(NodeRecord, node_info, ib_node_record_t, node_info, 0);
  EXPECT_PLACE(NodeRecord, description, ib_node_record_t, node_desc, 0);
  EXPECT_MASK(NodeInfo, base_version, IB_NR_COMPMASK_BASEVERSION);
  EXPECT_MASK(NodeInfo, node_type, IB_NR_COMPMASK_NODETYPE);
  EXPECT_MASK(NodeInfo, port_guid, IB_NR_COMPMASK_PORTGUID);
  EXPECT_MASK(NodeInfo, local_port, IB_NR_COMPMASK_PORTNUM);
  EXPECT_MASK(NodeInfo, vendor_id, IB_NR_COMPMASK_VENDID);
  EXPECT_MASK(NodeDescription, text, IB_NR_COMPMASK_NODEDESC);
  EXPECT_EQ(kRecordStride<NodeRecord>, (sizeof(ib_node_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, PortInfoRecord) {
  EXPECT_PLACE(PortInfoRecord, endport_lid, ib_portinfo_record_t, lid, IB_PIR_COMPMASK_LID);
  EXPECT_PLACE(PortInfoRecord, port, ib_portinfo_record_t, port_num, IB_PIR_COMPMASK_PORTNUM);
  EXPECT_PLACE(PortInfoRecord, options, ib_portinfo_record_t, options, IB_PIR_COMPMASK_OPTIONS);
  EXPECT_PLACE(PortInfoRecord, port_info, ib_portinfo_record_t, port_info, 0);
  EXPECT_MASK(PortInfo, m_key, IB_PIR_COMPMASK_MKEY);
  EXPECT_MASK(PortInfo, lid, IB_PIR_COMPMASK_BASELID);
  EXPECT_MASK(PortInfo, capability_mask, IB_PIR_COMPMASK_CAPMASK);
  EXPECT_MASK(PortInfo, state, IB_PIR_COMPMASK_PORTSTATE);
  EXPECT_MASK(PortInfo, m_key_protect_bits, IB_PIR_COMPMASK_MKEYPROTBITS);
  EXPECT_MASK(PortInfo, lmc, IB_PIR_COMPMASK_LMC);
  EXPECT_MASK(PortInfo, mtu_cap, IB_PIR_COMPMASK_MTUCAP);
  EXPECT_MASK(PortInfo, client_reregister, IB_PIR_COMPMASK_CLIENTREREG);
  EXPECT_MASK(PortInfo, subnet_timeout, IB_PIR_COMPMASK_SUBNTO);
  EXPECT_MASK(PortInfo, response_time_value, IB_PIR_COMPMASK_RESPTIME);
  EXPECT_MASK(PortInfo, max_credit_hint, IB_PIR_COMPMASK_MAXCREDHINT);
  EXPECT_MASK(PortInfo, link_round_trip_latency, IB_PIR_COMPMASK_LINKRTLAT);
  EXPECT_MASK(PortInfo, capability_mask2, IB_PIR_COMPMASK_CAPMASK2);
  EXPECT_MASK(PortInfo, link_speed_ext_active, IB_PIR_COMPMASK_LINKSPDEXTACT);
  EXPECT_MASK(PortInfo, link_speed_ext_supported, IB_PIR_COMPMASK_LINKSPDEXTSUPP);
  EXPECT_MASK(PortInfo, link_speed_ext_enabled, IB_PIR_COMPMASK_LINKSPDEXTENAB);
  EXPECT_EQ(kRecordStride<PortInfoRecord>, (sizeof(ib_portinfo_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, SwitchInfoRecord) {
  EXPECT_PLACE(SwitchInfoRecord, lid, ib_switch_info_record_t, lid, IB_SWIR_COMPMASK_LID);
  EXPECT_PLACE(SwitchInfoRecord, switch_info, ib_switch_info_record_t, switch_info, 0);
  EXPECT_EQ(kRecordStride<SwitchInfoRecord>, (sizeof(ib_switch_info_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, SmInfoRecord) {
  EXPECT_PLACE(SmInfoRecord, lid, ib_sminfo_record_t, lid, IB_SMIR_COMPMASK_LID);
  EXPECT_PLACE(SmInfoRecord, sm_info, ib_sminfo_record_t, sm_info, 0);
  EXPECT_MASK(SmInfo, guid, IB_SMIR_COMPMASK_GUID);
  EXPECT_MASK(SmInfo, priority, IB_SMIR_COMPMASK_PRIORITY);
  EXPECT_MASK(SmInfo, state, IB_SMIR_COMPMASK_SMSTATE);
  EXPECT_EQ(kRecordStride<SmInfoRecord>, (sizeof(ib_sminfo_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, LinkRecord) {
  EXPECT_PLACE(LinkRecord, from_lid, ib_link_record_t, from_lid, IB_LR_COMPMASK_FROM_LID);
  EXPECT_PLACE(LinkRecord, from_port, ib_link_record_t, from_port_num, IB_LR_COMPMASK_FROM_PORT);
  EXPECT_PLACE(LinkRecord, to_port, ib_link_record_t, to_port_num, IB_LR_COMPMASK_TO_PORT);
  EXPECT_PLACE(LinkRecord, to_lid, ib_link_record_t, to_lid, IB_LR_COMPMASK_TO_LID);
  EXPECT_EQ(kRecordStride<LinkRecord>, (sizeof(ib_link_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, SlToVl) {
  EXPECT_PLACE(SlToVlTableRecord, lid, ib_slvl_table_record_t, lid, IB_SLVL_COMPMASK_LID);
  EXPECT_PLACE(SlToVlTableRecord, input_port, ib_slvl_table_record_t, in_port_num,
               IB_SLVL_COMPMASK_IN_PORT);
  EXPECT_PLACE(SlToVlTableRecord, output_port, ib_slvl_table_record_t, out_port_num,
               IB_SLVL_COMPMASK_OUT_PORT);
  EXPECT_PLACE(SlToVlTableRecord, table, ib_slvl_table_record_t, slvl_tbl, 0);
  EXPECT_EQ(kRecordStride<SlToVlTableRecord>, (sizeof(ib_slvl_table_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, VlArbitration) {
  EXPECT_PLACE(VlArbitrationTableRecord, lid, ib_vl_arb_table_record_t, lid, IB_VLA_COMPMASK_LID);
  EXPECT_PLACE(VlArbitrationTableRecord, output_port, ib_vl_arb_table_record_t, port_num,
               IB_VLA_COMPMASK_OUT_PORT);
  EXPECT_PLACE(VlArbitrationTableRecord, block, ib_vl_arb_table_record_t, block_num,
               IB_VLA_COMPMASK_BLOCK);
  EXPECT_PLACE(VlArbitrationTableRecord, table, ib_vl_arb_table_record_t, vl_arb_tbl, 0);
  EXPECT_EQ(kRecordStride<VlArbitrationTableRecord>,
            (sizeof(ib_vl_arb_table_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, PKeyTable) {
  EXPECT_PLACE(PKeyTableRecord, lid, ib_pkey_table_record_t, lid, IB_PKEY_COMPMASK_LID);
  EXPECT_PLACE(PKeyTableRecord, block, ib_pkey_table_record_t, block_num, IB_PKEY_COMPMASK_BLOCK);
  EXPECT_PLACE(PKeyTableRecord, port, ib_pkey_table_record_t, port_num, IB_PKEY_COMPMASK_PORT);
  EXPECT_PLACE(PKeyTableRecord, table, ib_pkey_table_record_t, pkey_tbl, 0);
  EXPECT_EQ(kRecordStride<PKeyTableRecord>, (sizeof(ib_pkey_table_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, Lft) {
  EXPECT_PLACE(LinearForwardingTableRecord, lid, ib_lft_record_t, lid, IB_LFTR_COMPMASK_LID);
  EXPECT_PLACE(LinearForwardingTableRecord, block, ib_lft_record_t, block_num,
               IB_LFTR_COMPMASK_BLOCK);
  EXPECT_PLACE(LinearForwardingTableRecord, table, ib_lft_record_t, lft, 0);
  EXPECT_EQ(kRecordStride<LinearForwardingTableRecord>, (sizeof(ib_lft_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, Mft) {
  EXPECT_PLACE(MulticastForwardingTableRecord, lid, ib_mft_record_t, lid, IB_MFTR_COMPMASK_LID);
  EXPECT_PLACE(MulticastForwardingTableRecord, position, ib_mft_record_t, position_block_num,
               IB_MFTR_COMPMASK_POSITION);
  EXPECT_PLACE(MulticastForwardingTableRecord, block, ib_mft_record_t, position_block_num,
               IB_MFTR_COMPMASK_BLOCK);
  EXPECT_PLACE(MulticastForwardingTableRecord, table, ib_mft_record_t, mft, 0);
  EXPECT_EQ(kRecordStride<MulticastForwardingTableRecord>, (sizeof(ib_mft_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, GuidInfo) {
  EXPECT_PLACE(GuidInfoRecord, lid, ib_guidinfo_record_t, lid, IB_GIR_COMPMASK_LID);
  EXPECT_PLACE(GuidInfoRecord, block, ib_guidinfo_record_t, block_num, IB_GIR_COMPMASK_BLOCKNUM);
  EXPECT_EQ(kRecordStride<GuidInfoRecord>, (sizeof(ib_guidinfo_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, PathRecord) {
  EXPECT_PLACE(PathRecord, service_id, ib_path_rec_t, service_id,
               IB_PR_COMPMASK_SERVICEID_MSB | IB_PR_COMPMASK_SERVICEID_LSB);
  EXPECT_PLACE(PathRecord, dgid, ib_path_rec_t, dgid, IB_PR_COMPMASK_DGID);
  EXPECT_PLACE(PathRecord, sgid, ib_path_rec_t, sgid, IB_PR_COMPMASK_SGID);
  EXPECT_PLACE(PathRecord, dlid, ib_path_rec_t, dlid, IB_PR_COMPMASK_DLID);
  EXPECT_PLACE(PathRecord, slid, ib_path_rec_t, slid, IB_PR_COMPMASK_SLID);
  EXPECT_PLACE(PathRecord, raw_traffic, ib_path_rec_t, hop_flow_raw, IB_PR_COMPMASK_RAWTRAFFIC);
  EXPECT_PLACE(PathRecord, flow_label, ib_path_rec_t, hop_flow_raw, IB_PR_COMPMASK_FLOWLABEL);
  EXPECT_PLACE(PathRecord, hop_limit, ib_path_rec_t, hop_flow_raw, IB_PR_COMPMASK_HOPLIMIT);
  EXPECT_PLACE(PathRecord, traffic_class, ib_path_rec_t, tclass, IB_PR_COMPMASK_TCLASS);
  EXPECT_PLACE(PathRecord, reversible, ib_path_rec_t, num_path, IB_PR_COMPMASK_REVERSIBLE);
  EXPECT_PLACE(PathRecord, path_count, ib_path_rec_t, num_path, IB_PR_COMPMASK_NUMBPATH);
  EXPECT_PLACE(PathRecord, p_key, ib_path_rec_t, pkey, IB_PR_COMPMASK_PKEY);
  EXPECT_PLACE(PathRecord, qos_class, ib_path_rec_t, qos_class_sl, IB_PR_COMPMASK_QOS_CLASS);
  EXPECT_PLACE(PathRecord, sl, ib_path_rec_t, qos_class_sl, IB_PR_COMPMASK_SL);
  EXPECT_PLACE(PathRecord, mtu_selector, ib_path_rec_t, mtu, IB_PR_COMPMASK_MTUSELEC);
  EXPECT_PLACE(PathRecord, mtu, ib_path_rec_t, mtu, IB_PR_COMPMASK_MTU);
  EXPECT_PLACE(PathRecord, rate_selector, ib_path_rec_t, rate, IB_PR_COMPMASK_RATESELEC);
  EXPECT_PLACE(PathRecord, rate, ib_path_rec_t, rate, IB_PR_COMPMASK_RATE);
  EXPECT_PLACE(PathRecord, lifetime_selector, ib_path_rec_t, pkt_life,
               IB_PR_COMPMASK_PKTLIFETIMESELEC);
  EXPECT_PLACE(PathRecord, lifetime, ib_path_rec_t, pkt_life, IB_PR_COMPMASK_PKTLIFETIME);
  EXPECT_EQ(kRecordStride<PathRecord>, (sizeof(ib_path_rec_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, MultiPathRecord) {
  EXPECT_PLACE(MultiPathRecord, raw_traffic, ib_multipath_rec_t, hop_flow_raw,
               IB_MPR_COMPMASK_RAWTRAFFIC);
  EXPECT_PLACE(MultiPathRecord, flow_label, ib_multipath_rec_t, hop_flow_raw,
               IB_MPR_COMPMASK_FLOWLABEL);
  EXPECT_PLACE(MultiPathRecord, hop_limit, ib_multipath_rec_t, hop_flow_raw,
               IB_MPR_COMPMASK_HOPLIMIT);
  EXPECT_PLACE(MultiPathRecord, traffic_class, ib_multipath_rec_t, tclass, IB_MPR_COMPMASK_TCLASS);
  EXPECT_PLACE(MultiPathRecord, reversible, ib_multipath_rec_t, num_path,
               IB_MPR_COMPMASK_REVERSIBLE);
  EXPECT_PLACE(MultiPathRecord, path_count, ib_multipath_rec_t, num_path, IB_MPR_COMPMASK_NUMBPATH);
  EXPECT_PLACE(MultiPathRecord, p_key, ib_multipath_rec_t, pkey, IB_MPR_COMPMASK_PKEY);
  EXPECT_PLACE(MultiPathRecord, qos_class, ib_multipath_rec_t, qos_class_sl,
               IB_MPR_COMPMASK_QOS_CLASS);
  EXPECT_PLACE(MultiPathRecord, sl, ib_multipath_rec_t, qos_class_sl, IB_MPR_COMPMASK_SL);
  EXPECT_PLACE(MultiPathRecord, mtu_selector, ib_multipath_rec_t, mtu, IB_MPR_COMPMASK_MTUSELEC);
  EXPECT_PLACE(MultiPathRecord, mtu, ib_multipath_rec_t, mtu, IB_MPR_COMPMASK_MTU);
  EXPECT_PLACE(MultiPathRecord, rate_selector, ib_multipath_rec_t, rate, IB_MPR_COMPMASK_RATESELEC);
  EXPECT_PLACE(MultiPathRecord, rate, ib_multipath_rec_t, rate, IB_MPR_COMPMASK_RATE);
  EXPECT_PLACE(MultiPathRecord, lifetime_selector, ib_multipath_rec_t, pkt_life,
               IB_MPR_COMPMASK_PKTLIFETIMESELEC);
  EXPECT_PLACE(MultiPathRecord, lifetime, ib_multipath_rec_t, pkt_life,
               IB_MPR_COMPMASK_PKTLIFETIME);
  EXPECT_PLACE(MultiPathRecord, service_id_high, ib_multipath_rec_t, service_id_8msb,
               IB_MPR_COMPMASK_SERVICEID_MSB);
  EXPECT_PLACE(MultiPathRecord, independence, ib_multipath_rec_t, independence,
               IB_MPR_COMPMASK_INDEPSELEC);
  EXPECT_PLACE(MultiPathRecord, sgid_count, ib_multipath_rec_t, sgid_count,
               IB_MPR_COMPMASK_SGIDCOUNT);
  EXPECT_PLACE(MultiPathRecord, dgid_count, ib_multipath_rec_t, dgid_count,
               IB_MPR_COMPMASK_DGIDCOUNT);
  EXPECT_PLACE(MultiPathRecord, service_id_low, ib_multipath_rec_t, service_id_56lsb,
               IB_MPR_COMPMASK_SERVICEID_LSB);
}

TEST(OpenSmHeaders, McMemberRecord) {
  EXPECT_PLACE(McMemberRecord, mgid, ib_member_rec_t, mgid, IB_MCR_COMPMASK_MGID);
  EXPECT_PLACE(McMemberRecord, port_gid, ib_member_rec_t, port_gid, IB_MCR_COMPMASK_PORT_GID);
  EXPECT_PLACE(McMemberRecord, q_key, ib_member_rec_t, qkey, IB_MCR_COMPMASK_QKEY);
  EXPECT_PLACE(McMemberRecord, mlid, ib_member_rec_t, mlid, IB_MCR_COMPMASK_MLID);
  EXPECT_PLACE(McMemberRecord, mtu_selector, ib_member_rec_t, mtu, IB_MCR_COMPMASK_MTU_SEL);
  EXPECT_PLACE(McMemberRecord, mtu, ib_member_rec_t, mtu, IB_MCR_COMPMASK_MTU);
  EXPECT_PLACE(McMemberRecord, traffic_class, ib_member_rec_t, tclass, IB_MCR_COMPMASK_TCLASS);
  EXPECT_PLACE(McMemberRecord, p_key, ib_member_rec_t, pkey, IB_MCR_COMPMASK_PKEY);
  EXPECT_PLACE(McMemberRecord, rate_selector, ib_member_rec_t, rate, IB_MCR_COMPMASK_RATE_SEL);
  EXPECT_PLACE(McMemberRecord, rate, ib_member_rec_t, rate, IB_MCR_COMPMASK_RATE);
  EXPECT_PLACE(McMemberRecord, lifetime_selector, ib_member_rec_t, pkt_life,
               IB_MCR_COMPMASK_LIFE_SEL);
  EXPECT_PLACE(McMemberRecord, lifetime, ib_member_rec_t, pkt_life, IB_MCR_COMPMASK_LIFE);
  EXPECT_PLACE(McMemberRecord, sl, ib_member_rec_t, sl_flow_hop, IB_MCR_COMPMASK_SL);
  EXPECT_PLACE(McMemberRecord, flow_label, ib_member_rec_t, sl_flow_hop, IB_MCR_COMPMASK_FLOW);
  EXPECT_PLACE(McMemberRecord, hop_limit, ib_member_rec_t, sl_flow_hop, IB_MCR_COMPMASK_HOP);
  EXPECT_PLACE(McMemberRecord, scope, ib_member_rec_t, scope_state, IB_MCR_COMPMASK_SCOPE);
  EXPECT_PLACE(McMemberRecord, join_state, ib_member_rec_t, scope_state,
               IB_MCR_COMPMASK_JOIN_STATE);
  EXPECT_MASK(McMemberRecord, proxy_join, IB_MCR_COMPMASK_PROXY);
  EXPECT_EQ(kRecordStride<McMemberRecord>, (sizeof(ib_member_rec_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, ServiceRecord) {
  EXPECT_PLACE(ServiceRecord, service_id, ib_service_record_t, service_id, IB_SR_COMPMASK_SID);
  EXPECT_PLACE(ServiceRecord, gid, ib_service_record_t, service_gid, IB_SR_COMPMASK_SGID);
  EXPECT_PLACE(ServiceRecord, p_key, ib_service_record_t, service_pkey, IB_SR_COMPMASK_SPKEY);
  EXPECT_PLACE(ServiceRecord, lease_seconds, ib_service_record_t, service_lease,
               IB_SR_COMPMASK_SLEASE);
  EXPECT_PLACE(ServiceRecord, key, ib_service_record_t, service_key, IB_SR_COMPMASK_SKEY);
  EXPECT_PLACE(ServiceRecord, name, ib_service_record_t, service_name, IB_SR_COMPMASK_SNAME);
  EXPECT_PLACE(ServiceRecord, data32, ib_service_record_t, service_data32,
               IB_SR_COMPMASK_SDATA32_0 | IB_SR_COMPMASK_SDATA32_1 | IB_SR_COMPMASK_SDATA32_2 |
                   IB_SR_COMPMASK_SDATA32_3);
  EXPECT_PLACE(ServiceRecord, data64, ib_service_record_t, service_data64,
               IB_SR_COMPMASK_SDATA64_0 | IB_SR_COMPMASK_SDATA64_1);
  EXPECT_EQ(kRecordStride<ServiceRecord>, (sizeof(ib_service_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, InformInfo) {
  EXPECT_PLACE(InformInfo, gid, ib_inform_info_t, gid, IB_IIR_COMPMASK_GID);
  EXPECT_PLACE(InformInfo, lid_range_begin, ib_inform_info_t, lid_range_begin,
               IB_IIR_COMPMASK_LIDRANGEBEGIN);
  EXPECT_PLACE(InformInfo, lid_range_end, ib_inform_info_t, lid_range_end,
               IB_IIR_COMPMASK_LIDRANGEEND);
  EXPECT_PLACE(InformInfo, is_generic, ib_inform_info_t, is_generic, IB_IIR_COMPMASK_ISGENERIC);
  EXPECT_PLACE(InformInfo, subscribe, ib_inform_info_t, subscribe, IB_IIR_COMPMASK_SUBSCRIBE);
  EXPECT_PLACE(InformInfo, type, ib_inform_info_t, trap_type, IB_IIR_COMPMASK_TYPE);
  EXPECT_PLACE(InformInfo, trap_number, ib_inform_info_t, g_or_v.generic.trap_num,
               IB_IIR_COMPMASK_TRAPNUMB);
  EXPECT_PLACE(InformInfo, qp, ib_inform_info_t, g_or_v.generic.qpn_resp_time_val,
               IB_IIR_COMPMASK_QPN);
  EXPECT_PLACE(InformInfo, response_time_value, ib_inform_info_t, g_or_v.generic.qpn_resp_time_val,
               IB_IIR_COMPMASK_RESPTIME);
  EXPECT_MASK(InformInfo, producer, IB_IIR_COMPMASK_PRODTYPE);
  EXPECT_EQ(kRecordStride<InformInfo>, (sizeof(ib_inform_info_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, InformInfoRecord) {
  EXPECT_PLACE(InformInfoRecord, subscriber_gid, ib_inform_info_record_t, subscriber_gid,
               IB_IIR_COMPMASK_SUBSCRIBERGID);
  EXPECT_PLACE(InformInfoRecord, enumeration, ib_inform_info_record_t, subscriber_enum,
               IB_IIR_COMPMASK_ENUM);
  EXPECT_PLACE(InformInfoRecord, inform_info, ib_inform_info_record_t, inform_info, 0);
  EXPECT_EQ(kRecordStride<InformInfoRecord>, (sizeof(ib_inform_info_record_t) + 7) / 8 * 8);
}

TEST(OpenSmHeaders, PackedFieldsReadAlike) {
  PathRecord path;
  path.set_flow_label(0xABCDE);
  path.set_hop_limit(0x12);
  path.set_qos_class(0x345);
  path.set_sl(6);
  path.set_rate_selector(Selector::less_than);
  path.set_rate(Rate::gbps_100);
  const auto theirs = std::bit_cast<ib_path_rec_t>(path.bytes);
  EXPECT_EQ(ib_path_rec_flow_lbl(&theirs), 0xABCDEU);
  EXPECT_EQ(ib_path_rec_hop_limit(&theirs), 0x12);
  EXPECT_EQ(ib_path_rec_qos_class(&theirs), 0x345);
  EXPECT_EQ(ib_path_rec_sl(&theirs), 6);
  EXPECT_EQ(ib_path_rec_rate_sel(&theirs), IB_PATH_SELECTOR_LESS_THAN);
  EXPECT_EQ(ib_path_rec_rate(&theirs), IB_PATH_RECORD_RATE_100_GBS);
}

/// libibverbs gives the signalling rate, which is up to a tenth above the one in the name.
TEST(Libibverbs, RateCodes) {
  for (int code = IBV_RATE_2_5_GBPS; code <= IBV_RATE_1200_GBPS; ++code) {
    const double theirs = ibv_rate_to_mbps(static_cast<ibv_rate>(code));
    EXPECT_NEAR(mbps_of(static_cast<Rate>(code)) / theirs, 0.97, 0.04) << code;
  }
}

}  // namespace
}  // namespace weft::wire
