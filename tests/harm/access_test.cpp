// Only the operator widens access.

#include "harm/site.hpp"
#include "support/stray_manager.hpp"

namespace weft::test {
namespace {

TEST(StrayManagers, GetNoFabricThatHasPartitionsOrAnMKey) {
  for (const int protection : {0, 1, 2}) {
    Site site;
    site.host.settings.sm_key = Secret(1);
    if (protection == 2) site.host.settings.m_key = Secret(0x5EC2E7);
    site.start(protection == 1 ? site.tenants(8) : "");
    const StrayManager stray(site.network, site.clock, site.hosts[8]);
    site.clock.run_for(15s);
    EXPECT_EQ(stray.was_handed_the_fabric, protection == 0);
    if (protection == 0) continue;
    EXPECT_EQ(site.findings(), "warning manager_fault node8 mlx5_0");
  }
}

TEST(StrayManagers, FindAMasterToStandByForThoughItsKeyIsSecret) {
  for (const Duration head_start : {Duration(0s), Duration(5s)}) {
    Site site;
    site.start(site.tenants(8));
    StrayManager stray(site.network, site.clock, site.hosts[1]);
    site.clock.run_for(head_start);
    stray.ask(wire::DirectedPath().then(1).then(site.topology.port(site.hosts[0]).peer.number));
    site.clock.run_for(15s);
    EXPECT_TRUE(stray.has_found_master);
    EXPECT_FALSE(stray.was_handed_the_fabric);
  }
}

TEST(ForeignKeys, AreTakenBackByTheLightSweep) {
  for (const std::size_t index : {5, 40}) {
    Site site;
    site.start(site.tenants(8));
    const auto port = site.network.open_port(site.hosts[8]);
    const auto client = mad::SmpClient::open(*port, site.clock).value();
    wire::PKeyTable block;
    block.set_entry(index % wire::PKeyTable::kEntries, as_full_member(kRed));
    client->set(wire::DirectedPath(), index / wire::PKeyTable::kEntries, block, [](const auto&) {});
    const auto holds_red = [&] {
      return std::ranges::count(site.network.port(site.hosts[8]).p_keys(), as_full_member(kRed)) !=
             0;
    };
    site.clock.run_for(1ms);
    ASSERT_TRUE(holds_red());
    site.clock.run_for(1min);
    EXPECT_FALSE(holds_red());
    EXPECT_TRUE(site.talks(8, 9, kBlue));
  }
}

TEST(StrayManagers, OneThatIsListedIsNoStray) {
  for (const std::size_t listed : {7, 8}) {
    Site site;
    site.host.settings.sm_key = Secret(1);
    site.host.settings.allowed_managers = {{site.topology.port(site.hosts[listed]).guid}};
    site.start(site.tenants(8));
    const StrayManager stray(site.network, site.clock, site.hosts[8]);
    site.clock.run_for(15s);
    EXPECT_EQ(stray.was_handed_the_fabric, listed == 8);
  }
}

TEST(StrayManagers, OneThatIsMasterIsAnErrorAndWhatItOpensIsClosedAgain) {
  Site site;
  site.start(site.tenants(8));
  site.host.kill();
  site.standby.settings.sm_key = Secret(1);
  site.start_standby("Default=0x7fff, ipoib : ALL=full ;");
  ASSERT_TRUE(site.talks(8, 4));
  site.host.start();
  site.clock.run_for(5s);
  EXPECT_THAT(site.findings(), testing::StartsWith("error manager_fault"));
  site.standby.kill();
  site.catch_up(10s);
  EXPECT_FALSE(site.talks(8, 4));
  EXPECT_TRUE(site.talks(5, 4, kRed));
  EXPECT_TRUE(Site::is_healthy(site.host));
}

TEST(StrayManagers, WhatOneOpensIsClosedByAFormerStandbyToo) {
  Site site;
  site.start(site.tenants(8));
  site.start_standby(site.tenants(8));
  site.standby.kill();
  site.host.kill();
  ManagerHost stray(site.network, site.clock, site.hosts[8]);
  stray.policy = policy_of("Default=0x7fff, ipoib : ALL=full ;");
  stray.start();
  site.clock.run_for(5s);
  site.standby.start();
  site.clock.run_for(5s);
  ASSERT_TRUE(site.talks(9, 4));
  stray.kill();
  site.clock.run_for(10s);
  EXPECT_FALSE(site.talks(9, 4));
  EXPECT_TRUE(site.talks(5, 4, kRed));
}

TEST(MasterPriority, KeepsTheFabricFromAManagerThatReturns) {
  Site site;
  site.standby.settings.master_priority = 15;
  site.start();
  site.start_standby();
  site.host.kill();
  site.clock.run_for(5s);
  site.host.start();
  site.clock.run_for(1min);
  EXPECT_TRUE(site.standby.is_master());
}

/// It has no journal to follow, as when the master is OpenSM or 0.1.0.
class StaleStandby : public testing::Test, protected Site {
 protected:
  void SetUp() override {
    host.shares_journal = false;
    start(tenants(9));
    start_standby(tenants(9));
    ASSERT_THAT(reload(tenants(8)), testing::StartsWith("0: "));
    clock.run_for(6s);
  }

  void fail_over() {
    host.kill();
    clock.run_for(5s);
    ASSERT_TRUE(standby.is_master());
  }
};

TEST_F(StaleStandby, WarnsOfKeysThatBreakItsPolicy) {
  EXPECT_TRUE(is_healthy(host));
  EXPECT_FALSE(is_healthy(standby));
  EXPECT_EQ(standby.log.count("break this manager's partitions: node8"), 1U);
}

TEST_F(StaleStandby, KeepsWhatItFoundAcrossRebootsUntilAReload) {
  fail_over();
  network.reboot(hosts[8].node);
  clock.run_for(5s);
  standby.kill();
  standby.start();
  clock.run_for(5s);
  EXPECT_TRUE(talks(8, 9, kBlue));
  EXPECT_FALSE(talks(8, 4, kRed));
  EXPECT_EQ(standby.daemon->console().board().view()->findings->front().gravity,
            diag::Gravity::error);

  standby.reload();
  clock.run_for(5s);
  EXPECT_TRUE(talks(8, 4, kRed));
  EXPECT_TRUE(is_healthy(standby));
}

TEST_F(StaleStandby, ReadsItsFilesAgainWhenItTakesOver) {
  standby.policy = host.policy;
  fail_over();
  EXPECT_TRUE(talks(8, 9, kBlue));
  EXPECT_TRUE(is_healthy(standby));
}

TEST_F(StaleStandby, PutsNoHostBackAfterAPowerCut) {
  host.kill();
  standby.kill();
  network.power_cycle();
  standby.start();
  clock.run_for(5s);
  EXPECT_TRUE(talks(5, 4, kRed));
  EXPECT_FALSE(talks(8, 4, kRed));
  EXPECT_FALSE(is_healthy(standby));
}

TEST_F(StaleStandby, GivesAnUnchangedHostThatWasOffItsPartition) {
  for (std::size_t off = 1; off < 8; ++off) network.power_off(hosts[off].node);
  clock.run_for(1s);
  fail_over();
  for (std::size_t off = 1; off < 8; ++off) network.power_on(hosts[off].node);
  clock.run_for(5s);
  EXPECT_EQ(count_talking_pairs(kRed), 8U * 7);
}

TEST(HostMovedWhileOff, IsNotPutBackByAStandbyWithOldFiles) {
  for (const bool standby_restarts : {false, true}) {
    Site site;
    site.start(site.tenants(9));
    site.start_standby(site.tenants(9));
    site.network.power_off(site.hosts[8].node);
    site.clock.run_for(1s);
    ASSERT_THAT(site.reload(site.tenants(8)), testing::StartsWith("0: "));
    if (standby_restarts) {
      site.clock.run_for(1s);
      EXPECT_FALSE(Site::is_healthy(site.standby));
      site.standby.kill();
    }
    site.host.kill();
    if (standby_restarts) site.standby.start();
    site.clock.run_for(5s);
    site.network.power_on(site.hosts[8].node);
    site.network.reboot(site.hosts[4].node);
    site.clock.run_for(5s);
    EXPECT_EQ(site.count_talking_pairs(kRed), 7U * 8);
    EXPECT_FALSE(site.talks(8, 4, kRed));
    EXPECT_FALSE(Site::is_healthy(site.standby));

    site.standby.policy = site.host.policy;
    site.standby.reload();
    site.clock.run_for(5s);
    EXPECT_TRUE(site.talks(8, 9, kBlue));
    EXPECT_THAT(site.standby.daemon->open_faults(), testing::IsEmpty());
  }
}

TEST(HostMovedWhileOff, IsNotPutBackByAStandbyThatWasStopped) {
  Site site;
  site.start(site.tenants(9));
  site.start_standby(site.tenants(9));
  site.standby.kill();
  ASSERT_THAT(site.reload(site.tenants(8)), testing::StartsWith("0: "));
  site.host.kill();
  for (const std::size_t off : {4, 8}) site.network.power_off(site.hosts[off].node);
  site.standby.start();
  site.clock.run_for(5s);
  for (const std::size_t off : {4, 8}) site.network.power_on(site.hosts[off].node);
  site.clock.run_for(5s);
  EXPECT_TRUE(site.talks(4, 5, kRed));
  EXPECT_FALSE(site.talks(8, 5, kRed));
  EXPECT_FALSE(Site::is_healthy(site.standby));

  site.standby.policy = site.host.policy;
  site.standby.reload();
  site.clock.run_for(5s);
  EXPECT_TRUE(site.talks(8, 9, kBlue));
}

TEST(FilelessManager, RemembersThePartitionsAfterAPowerCut) {
  Site site;
  site.host.shares_journal = false;
  site.start(site.tenants(8));
  site.start_standby();
  site.host.kill();
  site.standby.kill();
  site.network.power_cycle();
  site.standby.start();
  site.clock.run_for(1min);
  EXPECT_FALSE(site.standby.is_master());
  EXPECT_EQ(site.count_talking_pairs(), 0U);
}

TEST(SilentLeaf, IsCutOffOnlyForAKeyThatOneOfItsHostsMustLose) {
  for (const bool restarts : {false, true}) {
    Site site;
    site.start(site.tenants(9));
    site.network.silence(site.node("leaf2"));
    if (restarts) site.host.kill();
    site.catch_up(30s);

    EXPECT_THAT(site.reload(site.tenants(9) + fmt::format("red=0x10 : {}=full ;",
                                                          site.topology.port(site.hosts[13]).guid)),
                HasSubstr("node13 mlx5_0 gains"));
    EXPECT_TRUE(site.talks(8, 13, kRed));

    const std::string answer = site.reload(site.tenants(8));
    EXPECT_THAT(answer, testing::StartsWith("1: "));
    EXPECT_THAT(answer, HasSubstr("Cutting off"));
    EXPECT_FALSE(site.talks(8, 4, kRed));

    site.network.silence(site.node("leaf2"), false);
    site.catch_up(30s);
    EXPECT_TRUE(site.talks(8, 13, kBlue));
  }
}

}  // namespace
}  // namespace weft::test
