#include <gtest/gtest.h>

#include <vector>

#include "weft/base/random.hpp"
#include "weft/wire/catalog.hpp"
#include "weft/wire/field_text.hpp"
#include "weft/wire/sa_match.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"

namespace weft::wire {
namespace {

TEST(Catalog, NoTwoFieldsShareABitOrAMaskBit) {
  for (const AttributeType& type : known_attributes()) {
    std::vector<bool> taken(type.size * 8);
    std::uint64_t mask = 0;
    for_each_leaf(type.fields, [&](const Field& field) {
      for (std::size_t i = 0; i < std::size_t{field.width} * field.count; ++i) {
        ASSERT_FALSE(taken.at(field.offset + i)) << type.name << " " << field.name;
        taken[field.offset + i] = true;
      }
      EXPECT_EQ(mask & field.mask, 0U) << type.name << " " << field.name;
      mask |= field.mask;
    });
  }
}

TEST(FieldText, WhatIsPrintedReadsBackAndLeavesOtherBitsAlone) {
  Random random(1);
  for (const AttributeType& type : known_attributes()) {
    for_each_leaf(type.fields, [&](const Field& field) {
      if (field.count > 1 || field.format >= Format::text) return;
      std::vector<std::uint8_t> original(type.size);
      for (std::uint8_t& byte : original) byte = random.next();
      // A code that has no name is printed as a number, which may be another's name.
      if (field.namer != nullptr) write_bits(original.data(), field.offset, field.width, 2);
      std::vector<std::uint8_t> copy = original;
      write_bits(copy.data(), field.offset, 1, ~read_bits(copy.data(), field.offset, 1));
      ASSERT_TRUE(parse_field(field, format_field(field, original), copy)) << field.name;
      EXPECT_EQ(copy, original) << type.name << " " << field.name;
    });
  }
}

TEST(FieldText, KeysAndHostileTextAreNotShown) {
  PortInfo port;
  port.set_m_key(Secret(0x1234));
  EXPECT_EQ(format_field(PortInfo::Fields::m_key, port.bytes), "(hidden)");
  NodeDescription description;
  description.set_text("a\x1b[2J\"b");
  EXPECT_EQ(format_field(NodeDescription::Fields::text, description.bytes), "a?[2J?b");
}

TEST(FieldText, TakesNamesAsPeopleTypeThem) {
  PathRecord path;
  ASSERT_TRUE(parse_field(PathRecord::Fields::rate, "10", path.bytes));
  ASSERT_TRUE(parse_field(PathRecord::Fields::mtu, "2048", path.bytes));
  ASSERT_TRUE(parse_field(PathRecord::Fields::mtu_selector, "Greater_Than", path.bytes));
  EXPECT_EQ(path.rate(), Rate::gbps_10);
  EXPECT_EQ(path.mtu(), Mtu::bytes_2048);
  EXPECT_EQ(path.mtu_selector(), Selector::greater_than);
  EXPECT_EQ(parse_field(PathRecord::Fields::sl, "16", path.bytes).error().message,
            "sl must be a number of at most 4 bits, not \"16\"");
}

TEST(SaRate, ComparesBySpeedNotByCode) {
  EXPECT_EQ(slower(Rate::gbps_120, Rate::gbps_14), Rate::gbps_14);
  EXPECT_EQ(rate_of({LinkWidth::x1, LinkSpeed::sdr}), Rate::gbps_2_5);
  EXPECT_EQ(rate_of({LinkWidth::x4, LinkSpeed::fdr10}), Rate::gbps_40);
  EXPECT_EQ(rate_of({LinkWidth::x4, LinkSpeed::fdr}), Rate::gbps_56);
  EXPECT_EQ(rate_of({LinkWidth::x2, LinkSpeed::hdr}), Rate::gbps_100);
  EXPECT_EQ(rate_of({LinkWidth::x4, LinkSpeed::xdr}), Rate::gbps_800);
}

TEST(SaQuery, MasksAreThoseThatLinuxSends) {
  using Path = PathRecord::Fields;
  Query<PathRecord> path;
  path.with(Path::dgid, {}).with(Path::sgid, {}).with(Path::path_count, 1).with(Path::p_key, {});
  EXPECT_EQ(Query(path).with(Path::traffic_class, 0).mask, 0x340CU);
  path.with(Path::service_id, 0).with(Path::reversible, true).with(Path::qos_class, 0);
  EXPECT_EQ(path.mask, 0x780FU);
}

TEST(SaQuery, ReachesIntoNestedAttributes) {
  const auto query = Query<NodeRecord>()
                         .with(NodeInfo::Fields::port_guid, Guid(7))
                         .with(NodeDescription::Fields::text, "leaf");
  EXPECT_EQ(query.record.node_info().port_guid(), Guid(7));
  EXPECT_EQ(query.record.description().text(), "leaf");
  EXPECT_EQ(query.mask, 1U << 8U | 1U << 14U);

  NodeRecord record = query.record;
  record.set_lid(Lid(5));
  EXPECT_TRUE(RecordMatcher(query).matches(record.bytes));
  record.set_node_info({});
  EXPECT_FALSE(RecordMatcher(query).matches(record.bytes));
}

TEST(SaMatch, TableEntriesCountOneByOne) {
  const auto query = Query<ServiceRecord>().with(ServiceRecord::Fields::data16, 2, 0xBEEF);
  EXPECT_EQ(query.mask, 1U << 25U);
  ServiceData16 data = query.record.data16();
  data.set_entry(3, 1);
  ServiceRecord record;
  EXPECT_FALSE(RecordMatcher(query).matches(record.bytes));
  record.set_data16(data);
  EXPECT_TRUE(RecordMatcher(query).matches(record.bytes));
}

TEST(SaMatch, Selectors) {
  using Fields = McMemberRecord::Fields;
  McMemberRecord group;
  group.set_rate(Rate::gbps_56);
  group.set_p_key(PKey(0xFFFF));
  const auto accepts = [&](Selector selector, Rate rate) {
    return RecordMatcher(Query<McMemberRecord>()
                             .with(Fields::rate_selector, selector)
                             .with(Fields::rate, rate))
        .matches(group.bytes);
  };
  EXPECT_TRUE(accepts(Selector::greater_than, Rate::gbps_25));  // whose code is the higher
  EXPECT_FALSE(accepts(Selector::greater_than, Rate::gbps_56));
  EXPECT_TRUE(accepts(Selector::less_than, Rate::gbps_60));
  EXPECT_FALSE(accepts(Selector::exactly, Rate::gbps_60));
  EXPECT_TRUE(accepts(Selector::best, Rate::gbps_800));
  EXPECT_FALSE(RecordMatcher(Query<McMemberRecord>().with(Fields::rate, Rate::gbps_10))
                   .matches(group.bytes));
  EXPECT_TRUE(RecordMatcher(Query<McMemberRecord>().with(Fields::p_key, PKey(0x7FFF)))
                  .matches(group.bytes));
}

TEST(SaMatch, CapabilitiesAreASubsetOnlyOnRequest) {
  const auto is_sm = Query<PortInfoRecord>().with(PortInfo::Fields::capability_mask, 0b010);
  const auto port = Query<PortInfoRecord>().with(PortInfo::Fields::capability_mask, 0b110).record;
  EXPECT_FALSE(RecordMatcher(is_sm).matches(port.bytes));
  EXPECT_TRUE(RecordMatcher(is_sm, 1U << 31U).matches(port.bytes));
}

}  // namespace
}  // namespace weft::wire
