#include "memory/tenant_site.hpp"
#include "weft/console/tenants/host_list.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

constexpr PKey kGreen{0x30};

struct Partition : testing::Test, TenantSite {
  std::string change(const std::string& action, const std::string& key,
                     const std::string& named = {}, Query query = {}) {
    return partition(host, action, key, named, std::move(query));
  }
};

TEST(HostList, ExpandsAsSlurmDoes) {
  using console::expand_host_list;
  EXPECT_THAT(*expand_host_list("gpu[08-10,3],login"),
              ElementsAre("gpu08", "gpu09", "gpu10", "gpu3", "login"));
  EXPECT_THAT(*expand_host_list("r[1-2]n[9-10] mlx5_0"),
              ElementsAre("r1n9 mlx5_0", "r1n10 mlx5_0", "r2n9 mlx5_0", "r2n10 mlx5_0"));
  EXPECT_THAT(*expand_host_list(" a \r\n\r\nb,, c\n"), ElementsAre("a", "b", "c"));
  for (const char* wrong : {"a[", "a[]", "a[2-1]", "a[1-]", "a[x]", "a[0-100000]",
                            "a[1-999][1-999]", "a[0-18446744073709551615]"})
    EXPECT_FALSE(expand_host_list(wrong)) << wrong;
}

TEST_F(Partition, IsEnforcedStoredAndWithTheStandbyWhenTheCommandReturns) {
  start_both();
  EXPECT_THAT(change("add", "0x30", "node[1-2],node9", {{"name", "green"}}),
              StartsWith("0: In force"));
  EXPECT_EQ(count_talking_pairs(kGreen), 6U);
  EXPECT_EQ(host.store.kinds["partition member"].size(), 3U);
  EXPECT_EQ(standby.store.kinds["partition member"], host.store.kinds["partition member"]);
  EXPECT_THAT(events_at(host), HasSubstr("Asked by ada to add node1 mlx5_0"));

  EXPECT_THAT(change("remove", "GREEN", "node9"), StartsWith("0: "));
  EXPECT_EQ(count_talking_pairs(kGreen), 2U);
  EXPECT_THAT(change("delete", "0x8030"), StartsWith("0: "));
  EXPECT_EQ(count_talking_pairs(kGreen), 0U);
  EXPECT_EQ(ask_at(host, "partitions")["partitions"].size(), 1U);
}

TEST_F(Partition, LeavesTheFabricHealthyWithHostsInNoTenant) {
  start(kClosed);
  change("add", "0x30", "node[1-2]");
  change("remove", "0x30", "node2");
  EXPECT_EQ(findings(), "note isolated_host node1 mlx5_0");
}

TEST_F(Partition, LeavesALaterReloadItsWarning) {
  const auto with_green = [&](const std::string& more) {
    return fmt::format("{}green=0x30 : {}=full, {}=full{} ;", kClosed, guid(1), guid(2), more);
  };
  start(with_green(""));
  change("add", "0x30", "node3");
  change("remove", "0x30", "node3");
  reload(with_green(fmt::format(", {}=full", guid(3))));
  catch_up(1s);
  reload(with_green(""));
  EXPECT_THAT(findings(), HasSubstr("warning isolated_host node3"));
}

TEST_F(Partition, WritesOnlyThePortsThatChange) {
  start(kClosed);
  change("add", "0x30", "node1");
  std::size_t writes = 0;
  network.observe_sets([&](PortRef, const wire::Smp&) { ++writes; });
  change("add", "0x30", "node2");
  EXPECT_EQ(writes, 2U);
}

TEST_F(Partition, TakesMembershipIndex0AndIpoib) {
  start(kClosed);
  change("add", "0x30", "node1", {{"index0", "1"}});
  change("add", "0x30", "node[2-3]", {{"limited", "1"}});
  EXPECT_TRUE(talks(1, 2, kGreen));
  EXPECT_FALSE(talks(2, 3, kGreen));
  EXPECT_EQ(network.port(hosts[1]).p_key_at(0), as_full_member(kGreen));
  EXPECT_EQ(network.port(hosts[2]).p_key_at(0), kDefaultPartition);

  change("create", "0x40", "", {{"ipoib", "0"}});
  change("create", "0x50", "", {{"mtu", "4096"}});
  for (const char* key : {"0x40", "0x50"}) change("add", key, "node4");
  std::map<PKey, wire::Mtu> groups;
  for (const auto& group : host.groups().snapshot())
    groups[partition_of(group->record.p_key())] = group->record.mtu();
  EXPECT_EQ(groups, (std::map<PKey, wire::Mtu>{{kGreen, wire::Mtu::bytes_2048},
                                               {PKey(0x50), wire::Mtu::bytes_4096},
                                               {kDefaultPartition, wire::Mtu::bytes_2048}}));
}

TEST_F(Partition, TakesHostsThatAreDownOrHaveNeverBeenSeen) {
  network.power_off(hosts[3].node);
  start(kClosed);
  network.power_off(hosts[2].node);
  catch_up(1s);
  EXPECT_THAT(change("add", "0x30", fmt::format("node1,node2,{}", guid(3))), StartsWith("0: "));
  restart();
  network.power_on(hosts[2].node);
  network.power_on(hosts[3].node);
  catch_up(2s);
  EXPECT_EQ(count_talking_pairs(kGreen), 6U);
}

TEST_F(Partition, IsNotJoinedByAHostThatTakesAMembersName) {
  start(kClosed);
  change("add", "0x30", "node[1-2]");
  change("add", "0x40", "node9");
  network.set_description(hosts[9].node, "node2 mlx5_0");
  catch_up(15s);
  EXPECT_EQ(count_talking_pairs(kGreen), 2U);
  EXPECT_THAT(change("add", "0x50", "node2"), HasSubstr("two adapters are called"));
  network.set_description(hosts[9].node, "node2 mlx5_1");
  catch_up(15s);
  EXPECT_THAT(change("add", "0x50", "node2"), HasSubstr("in different partitions"));
  network.set_description(hosts[9].node, fmt::format("{}", guid(3)));
  catch_up(15s);
  change("add", "0x30", fmt::format("{}", guid(3)));
  EXPECT_TRUE(talks(1, 3, kGreen));
  EXPECT_FALSE(talks(1, 9, kGreen));
}

TEST_F(Partition, AppliesNothingOfAWrongRequest) {
  start(kClosed);
  for (const char* named : {"node1,nobody", "node1,leaf0", "node1,7", "node1,0x0", "node[1-", ""})
    EXPECT_THAT(change("add", "0x30", named), StartsWith("refused: ")) << named;
  for (const char* key : {"0", "0x8000", "0x7fff", "0x10000", "green"})
    EXPECT_THAT(change("add", key, "node1"), StartsWith("refused: ")) << key;
  EXPECT_THAT(change("remove", "0x30", "node1"), HasSubstr("no partition"));
  EXPECT_TRUE(host.store.kinds["partition member"].empty());
}

TEST_F(Partition, IsRefusedOnAFullDisk) {
  start(kClosed);
  host.store.full = true;
  EXPECT_THAT(change("add", "0x30", "node[1-2]"), HasSubstr("the disk is full"));
  host.store.full = false;
  catch_up(1min);
  EXPECT_EQ(count_talking_pairs(kGreen), 0U);
  EXPECT_TRUE(host.store.kinds["partition member"].empty());
}

TEST_F(Partition, SaysThatASilentHostHasNotTakenItsKey) {
  start(kClosed);
  network.silence(hosts[2].node);
  const std::string answer = change("add", "0x30", "node[1-2]");
  EXPECT_THAT(answer, StartsWith("1: "));
  EXPECT_THAT(answer, HasSubstr("node2 mlx5_0"));
  network.silence(hosts[2].node, false);
  catch_up(5min);
  EXPECT_TRUE(talks(1, 2, kGreen));
}

TEST_F(Partition, OverrulesTheFileUntilThatAgrees) {
  start(tenants(8));
  EXPECT_THAT(change("delete", "red"), HasSubstr("is in the partition file"));
  change("remove", "red", "node7");
  change("add", "blue", "node7");
  reload(tenants(8));
  restart();
  EXPECT_FALSE(talks(7, 1, kRed));
  EXPECT_TRUE(talks(7, 9, kBlue));

  reload(tenants(7));
  reload(tenants(8));
  EXPECT_TRUE(talks(7, 1, kRed));
}

TEST_F(Partition, OverrulesWhatTheFileGivesToSelf) {
  start(fmt::format("{}red=0x10 : SELF=full, {}=full ;", kClosed, guid(1)));
  EXPECT_THAT(change("remove", "red", "node0"), StartsWith("0: "));
  EXPECT_FALSE(talks(0, 1, kRed));
}

TEST_F(Partition, AuditNamesATenantThatLiesWithinAnother) {
  start(kClosed);
  change("add", "0x30", "node[1-4]");
  change("add", "0x40", "node[3-4]");
  EXPECT_EQ(ask_at(host, "audit")["nested"],
            Json::parse(R"([{"p_key": "0x0030", "holds": ["0x0040"]}])"));
}

TEST_F(Partition, AuditNamesWhoCanReachAHostAndWhoJoinsTwoTenants) {
  start(kClosed);
  change("add", "0x30", "node[1-2]");
  change("add", "0x40", "node[4-5]");
  EXPECT_TRUE(ask_at(host, "audit")["bridges"].empty());
  change("add", "0x40", "node2");
  const Json audit = ask_at(host, "audit", {{"node", "node1"}});
  ASSERT_EQ(audit["bridges"].size(), 1U);
  EXPECT_EQ(audit["bridges"][0]["port"]["name"], "node2 mlx5_0");

  std::set<std::pair<std::string, std::string>> said;
  for (const Json& each : audit["reached_by"]) {
    for (const Json& other : each["ports"]) said.emplace(each["p_key"], other["guid"]);
  }
  std::set<std::pair<std::string, std::string>> probed;
  for (const PKey key : {kGreen, PKey(0x40), kDefaultPartition}) {
    for (std::size_t from = 0; from < hosts.size(); ++from) {
      if (from != 1 && talks(from, 1, key))
        probed.emplace(fmt::format("{}", key), fmt::format("{}", guid(from)));
    }
  }
  EXPECT_EQ(said, probed);
}

}  // namespace
}  // namespace weft::test
