#include <gtest/gtest.h>

#include <set>

#include "sa/administered_fabric.hpp"
#include "weft/mad/sa_client.hpp"

namespace weft::test {
namespace {

using fabric::PortRef;
using wire::Method;
using wire::PathRecord;
using wire::Query;

/// Every LID that the tables tell a host of.
std::set<Lid> lids_known_to(AdministeredFabric& net, PortRef me, Secret key = {}) {
  std::set<Lid> lids;
  for (const auto& r : net.table<wire::NodeRecord>(me, {}, key)) lids.insert(r.lid());
  for (const auto& r : net.table<wire::PortInfoRecord>(me, {}, key)) lids.insert(r.endport_lid());
  for (const auto& r : net.table<wire::SwitchInfoRecord>(me, {}, key)) lids.insert(r.lid());
  for (const auto& r : net.table<wire::GuidInfoRecord>(me, {}, key)) lids.insert(r.lid());
  for (const auto& r : net.table<wire::SlToVlTableRecord>(me, {}, key)) lids.insert(r.lid());
  for (const auto& r : net.table<wire::VlArbitrationTableRecord>(me, {}, key)) lids.insert(r.lid());
  for (const auto& r : net.table<wire::LinkRecord>(me, {}, key)) {
    lids.insert({r.from_lid(), r.to_lid()});
  }
  for (const auto& r : net.table<PathRecord>(me, {}, key)) lids.insert({r.slid(), r.dlid()});
  for (const auto& r : net.table<wire::LinearForwardingTableRecord>(me, {}, key)) {
    for (unsigned i = 0; i < 64; ++i) {
      if (r.table().entry(i) != wire::kNoRoute) lids.insert(Lid(r.block() * 64U + i));
    }
  }
  return lids;
}

std::set<Lid> lids_of(const AdministeredFabric& net, std::initializer_list<std::size_t> hosts) {
  std::set<Lid> lids;
  for (const std::size_t host : hosts) lids.insert(net.lid(net.hosts[host]));
  return lids;
}

TEST(Trust, ATenantSeesItsOwnHostsAndTheManager) {
  AdministeredFabric net;
  net.set_policy(net.two_tenants());
  net.start();
  EXPECT_EQ(lids_known_to(net, net.hosts[1]), lids_of(net, {0, 1, 2, 3}));
  EXPECT_EQ(lids_known_to(net, net.hosts[4]), lids_of(net, {0, 4, 5, 6}));
  EXPECT_EQ(lids_known_to(net, net.hosts[7]), lids_of(net, {0, 7}));
  EXPECT_EQ(lids_known_to(net, net.hosts[1], kSaKey).size(), net.topology.endports().size());
}

TEST(Trust, VisibleSwitchesDoNotGiveAnotherTenantAway) {
  AdministeredFabric net;
  net.set_policy(net.two_tenants() + "Default=0x7fff : ALL_SWITCHES=full;");
  net.start();
  std::set<Lid> expected = lids_of(net, {0, 1, 2, 3});
  for (const PortRef port : net.switches) expected.insert(net.lid(port));
  EXPECT_EQ(lids_known_to(net, net.hosts[1]), expected);
}

TEST(Trust, AHiddenPortLooksLikeAnAbsentOne) {
  AdministeredFabric net;
  net.set_policy(net.two_tenants());
  net.start();
  const PortRef me = net.hosts[1];
  const auto statuses = [&](const Gid& gid) {
    wire::ServiceRecord service;
    service.set_gid(gid);
    wire::InformInfo inform;
    inform.set_gid(gid);
    inform.set_subscribe(true);
    auto path = mad::paths_between(net.gid(me), gid);
    return std::vector{
        net.ask(me, Method::get, path).status,
        net.ask(me, Method::get, path.with(PathRecord::Fields::dlid, net.lid(me))).status,
        net.ask(me, Method::set, mad::service_offer(service)).status,
        net.ask(me, Method::remove, mad::service_identity(service)).status,
        net.ask(me, Method::set, Query<wire::InformInfo>{inform}).status};
  };
  EXPECT_EQ(statuses(net.gid(net.hosts[4])), statuses({kDefaultSubnetPrefix, Guid(99)}));
  EXPECT_NE(statuses(net.gid(net.hosts[4])), statuses(net.gid(net.hosts[2])));
}

TEST(Trust, AThirdPartyLearnsOnlyOfPathsInItsOwnPartitions) {
  AdministeredFabric net;
  net.set_policy(net.two_tenants());
  net.start();
  const auto query = mad::paths_between(net.gid(net.hosts[1]), net.gid(net.hosts[2]));
  EXPECT_EQ(net.table(net.hosts[3], query).at(0).p_key(), PKey(0x8010));
  EXPECT_TRUE(net.table(net.hosts[0], query).empty());
  EXPECT_EQ(net.table(net.hosts[0], query, kSaKey).size(), 1U);
}

// Host 3 moves from red to blue. It may be in either at any moment, but never in both, and hosts 1
// and 4 never meet.
TEST(Trust, NoQueryLeadsAcrossDuringAReload) {
  AdministeredFabric net("fat-tree:radix=4,pods=2", {.smp_time = std::chrono::microseconds(300)});
  net.set_policy(net.two_tenants());
  net.start();
  const auto& h = net.hosts;
  const auto reachable_from = [&](PortRef from) {
    std::set<Lid> lids;
    for (const auto& path : net.table(from, mad::paths_from(net.gid(from))))
      lids.insert(path.dlid());
    return lids;
  };
  const std::set<Lid> red = lids_of(net, {0, 1, 2, 3});
  const std::set<Lid> blue = lids_of(net, {0, 3, 4, 5, 6});
  EXPECT_EQ(reachable_from(h[3]), red);
  net.set_policy(
      fmt::format("Default=0x7fff : ALL=limited, SELF=full; red=0x10, defmember=full : {}, {};"
                  "blue=0x20, defmember=full : {}, {}, {}, {};",
                  net.guid(h[1]), net.guid(h[2]), net.guid(h[3]), net.guid(h[4]), net.guid(h[5]),
                  net.guid(h[6])));
  std::size_t rounds = 0;
  for (; net.host.manager->is_sweeping(); ++rounds) {
    ASSERT_TRUE(std::ranges::includes(red, reachable_from(h[1])));
    ASSERT_TRUE(std::ranges::includes(blue, reachable_from(h[4])));
    const std::set<Lid> mover = reachable_from(h[3]);
    ASSERT_TRUE(mover == red || mover == blue);
  }
  EXPECT_GT(rounds, 10U);
  EXPECT_EQ(lids_known_to(net, h[1]), lids_of(net, {0, 1, 2}));
  EXPECT_EQ(lids_known_to(net, h[3]), blue);
}

TEST(Trust, TheManagementKeyIsNeitherShownNorTestable) {
  using wire::PortInfoRecord;
  AdministeredFabric net;
  net.host.settings.m_key = Secret(0xC0FFEE);
  net.start();
  const PortRef me = net.hosts[1];
  const auto mine = Query<PortInfoRecord>().with(PortInfoRecord::Fields::endport_lid, net.lid(me));
  const auto guess = Query<PortInfoRecord>().with(wire::PortInfo::Fields::m_key, Secret(0xC0FFEE));
  for (const Secret key : {Secret(), Secret(1), Secret(1ULL << 56U)}) {
    EXPECT_FALSE(net.table(me, mine, key).at(0).port_info().m_key());
    EXPECT_TRUE(net.table(me, guess, key).empty());
  }
  EXPECT_EQ(net.table(me, mine, kSaKey).at(0).port_info().m_key(), Secret(0xC0FFEE));
}

TEST(Trust, AWellKnownKeyIsNeverTrustedAndAWrongOneIsIgnored) {
  using wire::PKeyTableRecord;
  AdministeredFabric net;
  net.set_policy(net.two_tenants());
  net.start();
  const PortRef me = net.hosts[1];
  const Query<PKeyTableRecord> all;
  EXPECT_EQ(net.ask(me, Method::get_table, all).status, wire::sa_status::kInvalidRequest);
  const auto theirs =
      Query<PKeyTableRecord>().with(PKeyTableRecord::Fields::lid, net.lid(net.hosts[4]));
  EXPECT_EQ(net.table(me, theirs, kSaKey).at(0).table().entry(1), PKey(0x8020));

  net.administrator().set_key(Secret(1));
  const auto own = net.table(me, all, Secret(1));
  ASSERT_FALSE(own.empty());
  for (const auto& record : own) EXPECT_EQ(record.lid(), net.lid(me));

  EXPECT_EQ(net.ask(me, Method::get_table, all, Secret(0xBAD)).status, std::nullopt);
  EXPECT_EQ(net.ask(me, Method::get_table, all, Secret(0xBAD)).status, std::nullopt);
  EXPECT_EQ(net.host.log.count("wrong SA key"), 1U);
  EXPECT_EQ(net.host.log.count("bad"), 0U);
}

TEST(Trust, AConfiguredKeyReplacesTheGeneratedOne) {
  AdministeredFabric net;
  policy::Policy policy;
  policy.options.sa_key = Secret(0x7777'1234);
  net.host.policy = std::make_shared<const policy::Policy>(policy);
  net.start();
  const Query<wire::PKeyTableRecord> all;
  EXPECT_GT(net.table(net.hosts[1], all, policy.options.sa_key).size(), net.hosts.size());
  EXPECT_EQ(net.ask(net.hosts[1], Method::get_table, all, kSaKey).status, std::nullopt);
}

}  // namespace
}  // namespace weft::test
