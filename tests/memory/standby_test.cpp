#include "memory/tenant_site.hpp"

namespace weft::test {
namespace {

using testing::StartsWith;

struct Standby : testing::Test, TenantSite {
  static std::map<Gid, std::pair<Lid, std::size_t>> groups_at(const ManagerHost& manager) {
    std::map<Gid, std::pair<Lid, std::size_t>> groups;
    for (const auto& group : manager.groups().snapshot())
      groups[group->record.mgid()] = {group->record.mlid(), group->members.size()};
    groups.erase(Gid());  // stands for what a new master has found in the switches
    return groups;
  }

  std::string revised() const { return tenants(4); }
};

TEST_F(Standby, KnowsAllThatTheMasterKnewAfterItIsKilled) {
  start_both(tenants(8));
  sim::LinuxHosts linux_hosts(network);
  linux_hosts.start();
  ASSERT_THAT(partition(host, "add", "0x30", "node[1-2]"), StartsWith("0: "));
  ASSERT_THAT(run("drain", "spine1"), StartsWith("0: "));
  network.power_off(node("leaf1"));
  catch_up(30s);
  const Json findings = ask_at(host, "status")["findings"];
  const Json partitions = ask_at(host, "partitions");
  const std::string events = events_at(host);
  const auto groups = groups_at(host);
  ASSERT_THAT(findings.dump(), HasSubstr("switch_down"));

  fail_over();
  Json now = ask_at(standby, "status")["findings"];
  now.erase(std::ranges::find(now, "no_standby", [](const Json& each) { return each["kind"]; }));
  EXPECT_EQ(now, findings);
  EXPECT_EQ(ask_at(standby, "partitions"), partitions);
  EXPECT_THAT(events_at(standby), StartsWith(events));
  EXPECT_EQ(groups_at(standby), groups);
  EXPECT_EQ(standby.manager->drained().size(), 1U);
  EXPECT_TRUE(talks(1, 2, PKey(0x30)));
}

TEST_F(Standby, GivesAHostThatItNeverSawItsLidBack) {
  start();
  const Lid lid = network.port_info(hosts[5]).lid();
  network.power_off(hosts[4].node);
  network.power_off(hosts[5].node);
  catch_up(1s);
  start_standby();
  fail_over();
  network.power_on(hosts[5].node);
  await_master(standby);
  EXPECT_EQ(network.port_info(hosts[5]).lid(), lid);
}

TEST_F(Standby, IsShownWithItsVersionChecksumAndLag) {
  start_both();
  for (const ManagerHost* manager : {&host, &standby}) {
    const Json managers = ask_at(*manager, "status")["managers"];
    ASSERT_EQ(managers.size(), 2U);
    EXPECT_EQ(managers[0]["version"], managers[1]["version"]);
    EXPECT_TRUE(managers[0]["policy_checksum"].is_string());
    EXPECT_EQ(managers[0]["policy_checksum"], managers[1]["policy_checksum"]);
    EXPECT_EQ(managers[manager == &host ? 1 : 0]["lag_seconds"], 0);
  }
}

TEST_F(Standby, ThatHasNoJournalIsShownAsNotFollowingAndStillTakesOver) {
  standby.shares_journal = false;
  start_both();
  EXPECT_THAT(ask_text("status", {{"format", "text"}}), HasSubstr("does not follow the journal"));
  fail_over();
}

TEST_F(Standby, ProgramsThePolicyInForceAndNotItsOlderFiles) {
  start_both(tenants(8));
  ASSERT_THAT(reload(revised()), StartsWith("0: "));
  fail_over();
  network.reboot(hosts[5].node);
  await_master(standby);
  EXPECT_TRUE(talks(5, 9, kBlue));
  EXPECT_FALSE(talks(5, 1, kRed));
  EXPECT_THAT(ask_at(standby, "status").dump(), HasSubstr("older than the policy in force"));
}

TEST_F(Standby, GoesByItsFileIfThatWasWrittenAgainWhileItWasStopped) {
  start_both(tenants(8));
  ASSERT_THAT(reload(revised()), StartsWith("0: "));
  host.kill();
  standby.kill();
  ++standby.file_writes;
  network.power_cycle();
  standby.start();
  await_master(standby);
  EXPECT_TRUE(talks(5, 1, kRed));
}

TEST_F(Standby, WithoutAPartitionFileTakesThePartitionsInForce) {
  start(tenants(8));
  start_standby();
  fail_over();
  network.power_cycle();
  await_master(standby);
  EXPECT_TRUE(talks(1, 2, kRed));
  EXPECT_FALSE(talks(1, 9));
}

TEST_F(Standby, TeachesAMasterThatReturnsWithOldStateAndFilesBeforeThatWrites) {
  start_both(tenants(8));
  ASSERT_THAT(partition(host, "add", "0x30", "node[1-3]"), StartsWith("0: "));
  fail_over();
  standby.policy = policy_of(revised());
  ASSERT_THAT(order(standby, "reload"), StartsWith("0: "));
  ASSERT_THAT(partition(standby, "remove", "0x30", "node3"), StartsWith("0: "));
  ASSERT_THAT(order(standby, "drain", {{"node", "spine1"}}), StartsWith("0: "));

  std::size_t key_writes = 0;
  network.observe_sets([&](PortRef, const wire::Smp& request) {
    key_writes += request.attribute_id() == wire::PKeyTable::kId ? 1 : 0;
  });
  host.start();
  await_master(host);
  // The full membership of the default partition moves with the master, at both ends of two links.
  EXPECT_LE(key_writes, 4U);
  EXPECT_TRUE(talks(5, 9, kBlue));
  EXPECT_FALSE(talks(1, 3, PKey(0x30)));
  EXPECT_EQ(host.manager->drained().size(), 1U);
}

TEST_F(Standby, AndMasterMergeWhatEachDecidedDuringASplit) {
  start_both();
  ASSERT_THAT(partition(host, "add", "0x30", "node[1-2,13-14]"), StartsWith("0: "));
  for (const PortNumber number : {5, 6, 7, 8}) network.unlink(port("leaf3", number));
  await_master(standby);
  clock.run_for(10s);
  partition(standby, "remove", "0x30", "node1");
  partition(host, "add", "0x30", "node1");
  partition(standby, "add", "0x40", "node[13-14]");
  partition(host, "add", "0x50", "node14");

  for (const PortNumber number : {5, 6, 7, 8}) network.relink(port("leaf3", number));
  clock.run_for(1min);
  ASSERT_TRUE(host.is_settled() && !standby.is_master());
  EXPECT_FALSE(talks(1, 2, PKey(0x30)));
  EXPECT_TRUE(talks(13, 2, PKey(0x30)));
  EXPECT_FALSE(talks(13, 14, PKey(0x40)));
  const std::string lost = events_at(host, {{"severity", "warning"}});
  EXPECT_THAT(lost, HasSubstr(fmt::format("added the port {} (node1 mlx5_0) to", guid(1))));
  EXPECT_THAT(lost, HasSubstr(fmt::format("added the port {} (node14 mlx5_0) to", guid(14))));
  EXPECT_EQ(ask_at(standby, "partitions")["partitions"].size(), 4U);
}

TEST_F(Standby, ThatProvesThePolicyIsHandedTheFabricWithoutASecretKey) {
  host.settings.sm_key = standby.settings.sm_key = sm::Settings().sm_key;
  standby.settings.priority = 9;
  start_both(tenants(8));
  await_master(standby);
}

TEST_F(Standby, ThatCannotProveThePolicyLearnsNothing) {
  host.settings.sm_key = standby.settings.sm_key = sm::Settings().sm_key;
  standby.settings.priority = 9;
  start(tenants(8));
  start_standby(revised());
  clock.run_for(1min);
  EXPECT_TRUE(host.is_master());
  EXPECT_TRUE(standby.store.kinds["policy in force"].empty());
  EXPECT_THAT(order(host, "step-down"), HasSubstr("no standby that may be handed"));
}

TEST_F(Standby, CannotProveAFileThatNamesNoPort) {
  host.settings.sm_key = standby.settings.sm_key = sm::Settings().sm_key;
  standby.settings.priority = 9;
  start_both();
  clock.run_for(1min);
  EXPECT_TRUE(host.is_master());
}

TEST_F(Standby, FollowsOnTheSlOfTheManagers) {
  host.settings.sm_sl = standby.settings.sm_sl = 3;
  std::set<unsigned> levels;
  network.observe_mads([&](const mad::Address& to, std::uint32_t, wire::ByteSpan mad) {
    if (wire::decode<wire::MadHeader>(mad).mgmt_class() == follow::kJournalClass)
      levels.insert(to.sl);
  });
  start_both();
  EXPECT_EQ(levels, std::set{3U});
}

TEST_F(Standby, ThatCannotCatchUpIsNotHandedTheFabric) {
  start(kClosed);
  const Lid lid = network.port_info(standby.place).lid();
  const auto lose_its_packets = [&](PortRef, const wire::Smp&) {
    network.misroute(node("leaf0"), lid, fabric::kNoRoute);
  };
  network.observe_sets(lose_its_packets);
  lose_its_packets({}, {});
  standby.settings.priority = 9;
  start_standby(kClosed);
  clock.run_for(2min);
  EXPECT_TRUE(host.is_master());
  EXPECT_THAT(ask("status").dump(), HasSubstr("does not follow the journal"));
  EXPECT_THAT(order(host, "step-down"), HasSubstr("has not caught up"));
}

TEST_F(Standby, TellsItsHistoryToAMasterThatHasLostItsOwn) {
  start_both();
  ASSERT_THAT(partition(host, "add", "0x30", "node[1-2]"), StartsWith("0: "));
  network.power_off(node("leaf2"));
  catch_up(5s);
  host.kill();
  standby.kill();
  host.store = {};
  network.replace(hosts[5].node, Guid(0xABC0));
  start(kClosed);
  start_standby(kClosed);
  catch_up(5s);
  EXPECT_THAT(findings(), HasSubstr("switch_down leaf2"));
  EXPECT_THAT(findings(), Not(HasSubstr("host_down")));
  const std::string events = events_at(host);
  EXPECT_THAT(events, HasSubstr("Asked by ada"));
  EXPECT_EQ(events.find("Asked by ada"), events.rfind("Asked by ada"));
  EXPECT_EQ(standby.store.kinds["event"], host.store.kinds["event"]);
}

TEST_F(Standby, ThatIsSilentDelaysNoRepairAndIsNamedByACommand) {
  start_both();
  network.silence(standby.place.node);
  const TimePoint began = clock.now();
  network.unlink(port("leaf0", 5));
  clock.run_until([&] { return talks(0, 4) && talks(0, 5) && talks(0, 6) && talks(0, 7); }, 1min);
  EXPECT_LT(clock.now() - began, 100ms);
  const std::string answer = partition(host, "add", "0x30", "node[1-2]");
  EXPECT_THAT(answer, StartsWith("1: "));
  EXPECT_THAT(answer, HasSubstr("node15 mlx5_0"));
  EXPECT_TRUE(talks(1, 2, PKey(0x30)));
}

TEST_F(Standby, WithAFullDiskIsNamedUntilItHasRoom) {
  start_both();
  standby.store.full = true;
  EXPECT_THAT(partition(host, "add", "0x30", "node1"), StartsWith("1: "));
  catch_up(2s);
  EXPECT_THAT(ask("status").dump(), HasSubstr("cannot store the journal"));
  standby.store.full = false;
  catch_up(15s);
  EXPECT_TRUE(is_healthy(host));
  EXPECT_EQ(standby.store.kinds["partition member"], host.store.kinds["partition member"]);
}

TEST_F(Standby, RefusesChangesAndNamesTheMaster) {
  start_both();
  EXPECT_THAT(partition(standby, "add", "0x30", "node1"), HasSubstr("node0 mlx5_0"));
  EXPECT_TRUE(standby.store.kinds["partition member"].empty());
}

TEST_F(Standby, IsHandedTheFabricOnRequestAndKeepsIt) {
  start_both();
  EXPECT_THAT(order(host, "step-down"), StartsWith("0: "));
  clock.run_for(5min);
  EXPECT_TRUE(standby.is_settled());
  EXPECT_FALSE(host.is_master());
  standby.kill();
  await_master(host);
}

TEST_F(Standby, KeepsTheFabricFromARestartedMasterIfPreemptionIsOff) {
  host.settings.allows_preemption = standby.settings.allows_preemption = false;
  start_both();
  host.daemon->resign([] {});
  clock.run_for(2s);
  host.kill();
  host.start();
  clock.run_for(5min);
  EXPECT_TRUE(standby.is_settled());
  EXPECT_EQ(
      host.log.count("This manager is master.") + standby.log.count("This manager is master."), 2U);
}

}  // namespace
}  // namespace weft::test
