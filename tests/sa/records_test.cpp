#include <gtest/gtest.h>

#include "sa/administered_fabric.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/sa_records.hpp"

namespace weft::test {
namespace {

using fabric::PortRef;
using wire::LinkRecord;
using wire::Method;
using wire::NodeRecord;
using wire::PortInfoRecord;
using wire::Query;

TEST(Records, AreSelectedByAnyComponent) {
  AdministeredFabric net;
  net.host.settings.lmc = 1;
  net.start();
  const PortRef me = net.hosts[1];
  EXPECT_EQ(net.table<NodeRecord>(me).size(), net.topology.endports().size());
  EXPECT_EQ(net.table(me, Query<NodeRecord>().with(wire::NodeInfo::Fields::node_type,
                                                   wire::NodeType::switch_node))
                .size(),
            net.switches.size());
  const std::string name = net.topology.node(net.hosts[5].node).description;
  EXPECT_EQ(net.table(me, Query<NodeRecord>().with(wire::NodeDescription::Fields::text, name))
                .at(0)
                .lid(),
            net.lid(net.hosts[5]));
  const Lid second(net.lid(net.hosts[5]).value + 1);
  auto by_lid = Query<NodeRecord>().with(NodeRecord::Fields::lid, second);
  EXPECT_EQ(net.ask(me, Method::get, by_lid).records.at(0).node_info().port_guid(),
            net.guid(net.hosts[5]));
  EXPECT_TRUE(net.table(me, by_lid.with(wire::NodeInfo::Fields::port_guid, net.guid(me))).empty());

  auto managers = net.request_for(
      Method::get_table, Query<PortInfoRecord>().with(wire::PortInfo::Fields::capability_mask,
                                                      wire::capability::kIsSm));
  EXPECT_TRUE(net.exchange<PortInfoRecord>(me, managers).records.empty());
  managers.header.set_attribute_modifier(1U << 31U);
  EXPECT_EQ(net.exchange<PortInfoRecord>(me, managers).records.size(), 1U);
}

TEST(Records, ListEachLinkFromBothEnds) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[1];
  const PortRef leaf = net.topology.attachment(me);
  EXPECT_EQ(net.table<LinkRecord>(me).size(), 2U * (8 + 8 + 8));
  const auto inbound =
      net.table(me, Query<LinkRecord>().with(LinkRecord::Fields::to_lid, net.lid(me)));
  ASSERT_EQ(inbound.size(), 1U);
  EXPECT_EQ(inbound[0].from_lid(), net.lid({leaf.node, 0}));
  EXPECT_EQ(inbound[0].from_port(), leaf.number);
}

TEST(Records, ShowTheForwardingTablesOfTheSwitches) {
  AdministeredFabric net("fat-tree:radix=8,pods=5");
  net.start();
  const fabric::ForwardingTables tables = net.network.forwarding_tables();
  const auto records = net.table<wire::LinearForwardingTableRecord>(net.hosts[1]);
  ASSERT_EQ(records.size(), net.switches.size() * tables.block_count());
  for (const PortRef port : net.switches) {
    for (const auto& record : records) {
      if (record.lid() != net.lid(port)) continue;
      const auto block = tables.block(net.topology.node(port.node).switch_index, record.block());
      EXPECT_TRUE(std::ranges::equal(record.table().bytes, block));
    }
  }
}

TEST(Records, AreReadFromDevicesOnlyWhenAskedFor) {
  using wire::SlToVlTableRecord;
  AdministeredFabric net;
  net.start();
  const auto of_switch =
      Query<SlToVlTableRecord>().with(SlToVlTableRecord::Fields::lid, net.lid(net.switches[2]));
  const std::uint64_t before = net.network.statistics().gets;
  const auto records = net.table(net.hosts[1], of_switch);
  EXPECT_EQ(records.size(), 5U * 5);
  EXPECT_EQ(net.network.statistics().gets - before, records.size());
  EXPECT_EQ(records.back().table().entry(1), 1);

  net.network.silence(net.switches[2].node);
  EXPECT_TRUE(net.table(net.hosts[1], of_switch).empty());
}

TEST(Records, ThatWouldTakeTooManyReadsAreRefused) {
  AdministeredFabric net("fat-tree:radix=40,hosts=1");
  net.start();
  const std::uint64_t before = net.network.statistics().gets;
  EXPECT_EQ(net.ask(net.hosts[1], Method::get_table, Query<wire::SlToVlTableRecord>()).status,
            wire::sa_status::kNoResources);
  EXPECT_EQ(net.network.statistics().gets, before);
}

TEST(Records, NameEveryManagerButNoKey) {
  AdministeredFabric net;
  net.host.settings.priority = 9;
  net.start();
  ManagerHost standby(net.network, net.clock, net.hosts[7]);
  standby.settings.priority = 2;
  standby.start();
  net.clock.run_for(std::chrono::seconds(2));
  const auto records = net.table<wire::SmInfoRecord>(net.hosts[1], {}, kSaKey);
  ASSERT_EQ(records.size(), 2U);
  for (const auto& record : records) {
    const bool is_master = record.lid() == net.lid(net.hosts[0]);
    EXPECT_EQ(record.sm_info().guid(), net.guid(net.hosts[is_master ? 0 : 7]));
    EXPECT_EQ(record.sm_info().state(), is_master ? wire::SmState::master : wire::SmState::standby);
    EXPECT_EQ(record.sm_info().priority(), is_master ? 9 : 2);
    EXPECT_FALSE(record.sm_info().sm_key());
  }
}

TEST(Requests, ThatMakeNoSenseGetTheProperStatus) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[1];
  const Query<NodeRecord> any;
  EXPECT_EQ(net.ask(me, Method{0x33}, any).status, wire::Status::unsupported_method);
  EXPECT_EQ(net.ask(me, Method::set, any).status, wire::Status::unsupported_attribute);
  EXPECT_EQ(net.ask(me, Method::get, Query<wire::TraceRecord>()).status,
            wire::Status::unsupported_attribute);
  EXPECT_EQ(net.ask(me, Method::get, any).status, wire::sa_status::kTooManyRecords);
  const auto nobody = Query<NodeRecord>().with(NodeRecord::Fields::lid, Lid(999));
  EXPECT_EQ(net.ask(me, Method::get, nobody).status, wire::sa_status::kNoRecords);
  EXPECT_TRUE(net.table(me, nobody).empty());

  Query<wire::MultiPathRecord> multi;
  EXPECT_EQ(net.ask(me, Method::get_multi, multi).status, wire::sa_status::kInsufficientComponents);
  multi.with(wire::MultiPathRecord::Fields::sgid_count, 200);
  multi.with(wire::MultiPathRecord::Fields::dgid_count, 1);
  EXPECT_EQ(net.ask(me, Method::get_multi, multi).status, wire::sa_status::kInvalidRequest);
}

TEST(Requests, GetNoAnswerFromAManagerThatHasYielded) {
  AdministeredFabric net;
  net.start();
  const Query<wire::ClassPortInfo> query;
  EXPECT_EQ(net.ask(net.hosts[1], Method::get, query).records.at(0).class_version(), 2);
  ManagerHost better(net.network, net.clock, net.hosts[7]);
  better.settings.priority = 9;
  better.start();
  ASSERT_TRUE(net.clock.run_until([&] { return better.is_master(); }, std::chrono::minutes(1)));
  EXPECT_EQ(net.ask(net.hosts[1], Method::get, query).status, std::nullopt);
}

}  // namespace
}  // namespace weft::test
