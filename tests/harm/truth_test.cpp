// Say only what holds.

#include "harm/site.hpp"

namespace weft::test {
namespace {

using testing::StartsWith;

TEST(Reload, PrintsWhoGainsAndLosesWhichPartition) {
  Site site;
  site.start(site.tenants(9));
  EXPECT_EQ(site.reload(site.tenants(7)),
            "0: Reloaded, and in force.\n"
            "node7 mlx5_0 and node8 mlx5_0 lose \"red\" (0x0010).\n"
            "node7 mlx5_0 and node8 mlx5_0 gain \"blue\" (0x0020) as full members.\n");
  EXPECT_EQ(site.host.log.count("node8 mlx5_0 lose"), 1U);
  EXPECT_EQ(site.reload(site.tenants(7)), "0: Reloaded, and in force.\n");
}

TEST(Reload, HostsThatItIsolatesAreAWarningHoweverMany) {
  const std::string cut_short = "Default=0x7fff, ipoib : ALL=limited, SELF=full ;";
  for (const bool by_restart : {false, true}) {
    Site site("fat-tree:radix=8,leaves=8");
    site.start(site.tenants(16));
    if (by_restart) site.host.kill();
    by_restart ? site.start(cut_short) : void(site.reload(cut_short));
    site.catch_up(1h);
    EXPECT_EQ(site.findings(), "warning isolated_host node1 mlx5_0");
    site.host.kill();
    site.start(cut_short);
    EXPECT_EQ(site.findings(), "warning isolated_host node1 mlx5_0");
    site.run("forget");
    EXPECT_EQ(site.findings(), "note isolated_host node1 mlx5_0");
  }
}

TEST(Reload, HostsThatItLeavesWithOnlyTheirStorageAreAWarning) {
  Site site;
  const std::string storage = fmt::format("storage=0x30 : ALL_CAS=limited, {}=full ;\n",
                                          site.topology.port(site.hosts[15]).guid);
  site.start(storage + site.tenants(8));
  site.reload(storage + "Default=0x7fff, ipoib : ALL=limited, SELF=full ;");
  EXPECT_THAT(site.findings(), HasSubstr("warning isolated_host node1 mlx5_0"));
  site.run("forget");
  EXPECT_THAT(site.findings(), Not(HasSubstr("isolated_host")));
}

TEST(Reload, NamesAPortThatCouldNotBeGivenItsKey) {
  Site site;
  site.start(site.tenants(8));
  site.network.silence(site.node("leaf2"));
  site.catch_up(30s);
  EXPECT_THAT(site.reload(site.tenants(8)), StartsWith("0: "));
  const std::string answer = site.reload(site.tenants(8) + "green=0x30 : ALL_CAS=full ;");
  EXPECT_THAT(answer, StartsWith("1: Reloaded, but not wholly in force."));
  EXPECT_THAT(answer, HasSubstr("4 ports could not be written to, such as node8"));
}

TEST(Reload, NamesAPartitionThatGetsNoGroup) {
  Site site("fat-tree:radix=4,leaves=4", {.caps = {.multicast_fdb_cap = 2}});
  site.start();
  const std::string answer = site.reload(site.tenants(4));
  EXPECT_THAT(answer, StartsWith("1: "));
  EXPECT_THAT(answer, HasSubstr("There is no room for"));
}

TEST(Faults, KeepTheirWordsWhateverANodeIsCalled) {
  RecordingLog log;
  fabric::FaultLog faults(log);
  faults.update(fabric::Fault::Topic::discovery, {{"Acme Inc. spine0 is silent.", "Check it."}});
  faults.update(fabric::Fault::Topic::discovery, {});
  EXPECT_THAT(log.lines, testing::ElementsAre("Acme Inc. spine0 is silent. Check it.",
                                              "Cleared: Acme Inc. spine0 is silent."));
}

TEST(State, NoRepairWaitsForADiskThatHasFailed) {
  Site site;
  site.start();
  site.host.store.full = true;
  site.run("drain", "spine1");
  const std::size_t commits = site.host.store.commits;
  site.network.unlink({site.node("leaf2"), 7});
  site.clock.run_for(100ms);
  EXPECT_EQ(site.count_talking_pairs(), 16U * 15U);
  EXPECT_EQ(site.host.store.commits, commits);
}

TEST(State, OfAnUnknownKindIsReportedAndKept) {
  Site site;
  site.host.store.kinds["newer"][{1}] = "kept";
  site.start();
  EXPECT_EQ(site.host.log.count("unknown kind \"newer\""), 1U);
  EXPECT_EQ(site.host.store.kinds.at("newer").at({1}), "kept");
}

TEST(Commands, NameWhatIsNotOnDisk) {
  Site site;
  site.start(site.tenants(8));
  site.host.store.full = true;
  EXPECT_EQ(site.run("drain", "spine1"), "refused: the disk is full");
  EXPECT_TRUE(site.host.manager->drained().empty());
  const std::string answer = site.reload(site.tenants(7));
  EXPECT_THAT(answer, StartsWith("1: "));
  EXPECT_THAT(answer, HasSubstr("not stored yet"));
}

TEST(Commands, ADrainThatASilentSwitchIgnoresIsNotSafe) {
  Site site;
  site.start();
  site.network.silence(site.node("leaf2"));
  site.catch_up(30s);
  EXPECT_THAT(site.run("drain", "spine1"), StartsWith("1: "));
  EXPECT_THAT(site.findings(), HasSubstr("warning drained_in_use spine1"));
  EXPECT_EQ(site.count_talking_pairs(), 16U * 15);
}

TEST(Commands, ADrainThatMulticastCannotFollowIsNotSafe) {
  Site site;
  sim::LinuxHosts kernels(site.network);
  kernels.start();
  site.start();
  site.catch_up(1s);
  site.network.tamper_with(site.node("leaf2"), [](wire::Smp& reply) {
    if (reply.attribute_id() == wire::MulticastForwardingTable::kId)
      reply.set_data(wire::MulticastForwardingTable().bytes);
    return true;
  });
  const std::string first = site.run("drain", "spine0");
  site.run("restore", "spine0");
  EXPECT_THAT(first + site.run("drain", "spine1"),
              HasSubstr("The multicast table of leaf2 cannot be programmed"));
}

TEST(Standbys, LosingTheLastIsAWarningUntilItIsBackOrForgotten) {
  Site site;
  site.start();
  for (const bool returns : {true, false}) {
    if (!site.standby.manager) site.start_standby();
    EXPECT_EQ(site.findings(), "");
    site.standby.kill();
    site.catch_up(10s);
    EXPECT_EQ(site.findings(), "warning no_standby ");
    returns ? site.start_standby() : void(site.run("forget"));
    EXPECT_EQ(site.findings(), "");
  }
}

TEST(Standbys, ACleanHandoverRaisesNoWarning) {
  Site site;
  sim::LinuxHosts kernels(site.network);
  kernels.start({.paths = 4});
  site.standby.counter_interval = 10s;
  site.standby.settings.priority = 9;
  site.start(site.tenants(8));
  site.start_standby(site.tenants(8));
  ASSERT_TRUE(site.standby.is_master());
  site.clock.run_for(20s);
  // A host that has not heard yet asks the old master.
  EXPECT_FALSE(site.talks(4, 0));
  site.clock.run_for(1min);
  EXPECT_TRUE(Site::is_healthy(site.standby));
  EXPECT_TRUE(Site::is_healthy(site.host));
}

TEST(LostSwitch, IsStillMissedWhenAHostTakesItsSocket) {
  Site site("fat-tree:radix=4,leaves=3");
  site.start();
  std::vector<PortRef> sockets;
  for (const fabric::Port& port : site.topology.ports(site.node("leaf2"))) {
    if (port.peer && site.topology.node(port.peer.node).is_switch()) sockets.push_back(port.peer);
  }
  site.network.power_off(site.node("leaf2"));
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    site.network.unlink(sockets[i]);
    site.network.unlink(site.hosts[1 + i]);
    site.network.link(site.hosts[1 + i], sockets[i]);
  }
  site.catch_up(30s);
  EXPECT_THAT(site.findings(), HasSubstr("switch_down leaf2"));
}

TEST(Boots, OfASwitchAreOneEvent) {
  Site site;
  site.start();
  const std::string last = std::to_string(site.ask("status")["last_event"].get<std::uint64_t>());
  site.network.reboot(site.node("leaf2"));
  site.catch_up(2min);
  const console::Json events = site.ask("events", {{"after", last}})["events"];
  ASSERT_EQ(events.size(), 1U) << events;
  EXPECT_EQ(events[0]["text"], "The switch leaf2 has rebooted.");
}

TEST(Boots, OfAHostLeaveTheFabricHealthy) {
  Site site("fat-tree:radix=4,leaves=2");
  site.start(site.tenants(2));
  const fabric::NodeIndex node = site.hosts[3].node;
  site.network.power_off(node);
  site.catch_up(5min);
  EXPECT_EQ(site.findings(), "note host_down leaf1 port 2");
  site.network.silence(node);
  site.network.power_on(node);
  site.catch_up(5min);
  EXPECT_EQ(site.findings(), "note host_down leaf1 port 2");
  site.catch_up(6min);
  EXPECT_EQ(site.findings(), "warning host_down leaf1 port 2");
}

}  // namespace
}  // namespace weft::test
