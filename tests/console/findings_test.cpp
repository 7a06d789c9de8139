#include <gmock/gmock.h>

#include "console/watched_fabric.hpp"
#include "support/sketch.hpp"

namespace weft::console {
namespace {

using sim::ErrorCounter;
using testing::HasSubstr;

std::string state_of_link(const Json& topology, const std::string& name, unsigned port) {
  for (const Json& link : topology["links"]) {
    if (topology["nodes"][link[0].get<std::size_t>()][1] == name && link[1] == port) return link[6];
  }
  return "unlisted";
}

TEST(Findings, ASoundFabricHasNoneForAnHour) {
  WatchedFabric fabric(kTwoPods, {.loss = 0.02});
  fabric.start();
  const Json first = fabric.ask("status");
  fabric.catch_up(1h);
  const Json last = fabric.ask("status");
  EXPECT_EQ(fabric.findings(), "");
  EXPECT_EQ(last["healthy"], true);
  EXPECT_EQ(last["topology_version"], first["topology_version"]);
  EXPECT_EQ(last["last_event"], first["last_event"]);
  EXPECT_GT(last["counters_version"], 300);
}

TEST(Findings, APulledCableStaysListedUntilItIsBack) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  const Json before = fabric.ask("status");
  fabric.network.unlink(fabric.port("leaf2", 4));
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "warning link_down leaf2 port 4");
  EXPECT_EQ(state_of_link(fabric.ask("topology"), "leaf2", 4), "down");
  EXPECT_GT(fabric.ask("status")["topology_version"], before["topology_version"]);
  const Json events = fabric.ask("events", {{"after", before["last_event"].dump()}})["events"];
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0]["text"], "The link from leaf2 port 4 to spine3 port 1 went down.");
  EXPECT_EQ(events[0]["place"]["port"], 4);

  fabric.network.relink(fabric.port("leaf2", 4));
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "");
  EXPECT_EQ(state_of_link(fabric.ask("topology"), "leaf2", 4), "up");
}

TEST(Findings, ALostSwitchIsOneFindingAndCanBeForgotten) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  fabric.network.power_off(fabric.port("leaf3").node);
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "error switch_down leaf3");
  EXPECT_EQ(fabric.ask("topology")["nodes"].size(), 18U);
  EXPECT_EQ(fabric.ask("explain", {{"from", "node0"}, {"to", "node7"}})["problems"][0],
            "node7 mlx5_0 is cabled to leaf3, which is gone.");

  ASSERT_TRUE(fabric.command("forget"));
  EXPECT_EQ(fabric.findings(), "");
  EXPECT_EQ(fabric.ask("topology")["nodes"].size(), 15U);
}

TEST(Findings, AHostThatStaysOffStopsMakingTheFabricUnhealthy) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  fabric.network.power_off(fabric.port("node5 mlx5_0").node);
  fabric.catch_up(59min);
  EXPECT_EQ(fabric.findings(), "warning host_down leaf2 port 2");
  fabric.catch_up(2min);
  EXPECT_EQ(fabric.findings(), "note host_down leaf2 port 2");
  EXPECT_EQ(fabric.ask("status")["healthy"], true);
}

TEST(Findings, WhatIsDownOutlastsALossOfTheManagersOwnLink) {
  WatchedFabric fabric(kTwoSpines);
  fabric.start();
  fabric.network.power_off(fabric.port("leaf1").node);
  fabric.network.power_off(fabric.port("node8 mlx5_0").node);
  fabric.catch_up(61min);
  const Json before = fabric.ask("status")["findings"];
  fabric.network.unlink(fabric.port("node0 mlx5_0"));
  fabric.clock.run_for(5s);
  ASSERT_EQ(fabric.ask("topology")["nodes"].size(), 0U);
  fabric.network.relink(fabric.port("node0 mlx5_0"));
  fabric.catch_up(1min);
  EXPECT_EQ(fabric.findings(), "error switch_down leaf1; note host_down leaf2 port 1");
  EXPECT_EQ(fabric.ask("status")["findings"], before);
}

TEST(Findings, AnAdapterInThePlaceOfAnotherReplacesIt) {
  WatchedFabric fabric(kTwoPods);
  const PortRef spare = fabric.port("node7 mlx5_0");
  fabric.network.unlink(spare);
  fabric.start();
  fabric.network.unlink(fabric.port("leaf1", 1));
  fabric.catch_up();
  fabric.network.link(fabric.port("leaf1", 1), spare);
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "");
  EXPECT_THAT(fabric.ask_text("topology"), Not(HasSubstr("node2 ")));
}

TEST(Findings, ASilentNodeIsTheManagersFault) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  fabric.network.silence(fabric.port("core1").node);
  fabric.catch_up(2min);
  const Json finding = fabric.ask("status")["findings"].at(0);
  EXPECT_EQ(finding["kind"], "manager_fault");
  EXPECT_EQ(finding["place"]["name"], "core1");
  EXPECT_THAT(fabric.ask_text("status"), HasSubstr("core1 stopped answering"));
  fabric.network.silence(fabric.port("core1").node, false);
  fabric.catch_up(5min);
  EXPECT_EQ(fabric.findings(), "");
}

TEST(Findings, NarrowAndSlowLinksAreNamed) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  fabric.network.degrade(fabric.port("leaf0", 3), {.width = wire::LinkWidth::x1});
  fabric.network.degrade(fabric.port("node6 mlx5_0"), {.speed = wire::LinkSpeed::edr});
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "warning slow_link leaf0 port 3; warning slow_link leaf3 port 1");
  EXPECT_EQ(fabric.ask("status")["findings"][1]["text"],
            "The link from leaf3 port 1 to node6 mlx5_0 runs at 4xEDR (100 Gb/s); both ends "
            "support 4xHDR (200 Gb/s).");
  EXPECT_EQ(state_of_link(fabric.ask("topology"), "leaf0", 3), "slow");
}

TEST(Findings, AFabricThatIsSlowThroughoutIsOneNote) {
  WatchedFabric fabric(kTwoPods);
  for (const fabric::NodeIndex node : fabric.topology.switches()) {
    for (PortNumber number = 1; number <= 4; ++number) {
      fabric.network.degrade({node, number}, {.speed = wire::LinkSpeed::edr});
    }
  }
  fabric.start();
  EXPECT_EQ(fabric.findings(), "note slow_link leaf0 port 1");
}

TEST(Findings, RisingErrorsAreLoggedOnceAndClearWhenQuiet) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  fabric.catch_up(6s);
  fabric.network.raise_errors(fabric.port("spine1", 2), ErrorCounter::symbol_errors, 3);
  fabric.catch_up(10s);
  EXPECT_EQ(fabric.findings(), "note link_errors spine1 port 2");
  for (int poll = 0; poll < 5; ++poll) {
    fabric.network.raise_errors(fabric.port("spine1", 2), ErrorCounter::symbol_errors, 20);
    fabric.catch_up(10s);
  }
  EXPECT_EQ(fabric.findings(), "warning link_errors spine1 port 2");
  EXPECT_THAT(fabric.ask_text("status"), HasSubstr("103 symbol errors"));
  EXPECT_NEAR(fabric.ask("load")["links"].at(0)[3].get<double>(), 120, 5);
  EXPECT_EQ(fabric.host.log.count("Errors are rising"), 1U);
  fabric.catch_up(11min);
  EXPECT_EQ(fabric.findings(), "");
  EXPECT_EQ(fabric.host.log.count("Cleared: Errors"), 1U);
}

TEST(Findings, OldErrorsAreANoteAndThoseOfARebootAreNothing) {
  WatchedFabric fabric(kTwoPods);
  fabric.network.raise_errors(fabric.port("leaf1", 1), ErrorCounter::symbol_errors, 9000);
  fabric.start();
  fabric.catch_up(6s);
  fabric.network.reboot(fabric.port("node5 mlx5_0").node);
  fabric.network.raise_errors(fabric.port("leaf2", 2), ErrorCounter::symbol_errors, 9000);
  fabric.catch_up(10s);
  EXPECT_EQ(fabric.findings(), "note old_errors leaf1 port 1");
}

TEST(Findings, WaitingAndDroppingAreCongestion) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  fabric.catch_up(6s);
  fabric.network.raise_errors(fabric.port("leaf1", 1), ErrorCounter::transmit_waits, 6'250'000'000);
  fabric.network.raise_errors(fabric.port("leaf2", 1), ErrorCounter::transmit_discards, 100);
  fabric.catch_up(10s);
  EXPECT_EQ(fabric.findings(), "warning congestion leaf2 port 1; note congestion leaf1 port 1");
  EXPECT_THAT(fabric.ask_text("status"), HasSubstr("waited to send for 20% of the time"));
}

/// Three computers with three adapters each. Port GUIDs run from 0x2001 to 0xa001.
fabric::Topology three_computers() {
  test::Sketch sketch;
  const auto leaf = sketch.add_switch("leaf", 12);
  for (int i = 0; i < 9; ++i) sketch.add_host(fmt::format("box{} mlx5_{}", i / 3, i % 3), leaf);
  return sketch.build();
}

TEST(Findings, AComputerAloneInItsPartitionIsNamed) {
  WatchedFabric fabric(three_computers());
  fabric.start(
      "Default=0x7fff: ALL=limited;\n"
      "compute=0x10, defmember=full: 0x2001, 0x3001, 0x4001, 0x5001, 0x6001, 0x7001;\n"
      "old=0x20, defmember=full: 0x8001, 0x9001, 0xa000, 0x777;\n");
  EXPECT_EQ(fabric.findings(),
            "warning isolated_host box2 mlx5_0; warning isolated_host box2 mlx5_1; "
            "warning isolated_host box2 mlx5_2; note unknown_member ; "
            "note unknown_member box2 mlx5_2");
  const Json route = fabric.ask("explain", {{"from", "box1"}, {"to", "box2"}});
  EXPECT_EQ(route["can_talk"], false);
  EXPECT_THAT(route["problems"][2].get<std::string>(), HasSubstr("\"old\" (0x0020) as a full"));
}

TEST(Findings, AnAdapterUnlikeItsSiblingsAndItsPacketsAreNoted) {
  WatchedFabric fabric(three_computers());
  fabric.start(
      "Default=0x7fff: ALL=limited;\n"
      "a=0x10, defmember=full: 0x2001, 0x3001, 0x4001, 0x5001, 0x7001;\n"
      "b=0x20, defmember=full: 0x6001, 0x8001, 0x9001, 0xa001;\n");
  EXPECT_EQ(fabric.findings(), "note odd_partition box1 mlx5_1");

  fabric.catch_up(6s);
  fabric.network.probe({.from = fabric.port("box1 mlx5_1"),
                        .to = fabric.network.port_info(fabric.port("box0 mlx5_1")).lid(),
                        .partition = PKey(0x20)});
  fabric.catch_up(10s);
  EXPECT_THAT(fabric.findings(), HasSubstr("warning key_violation leaf port 2"));
  EXPECT_THAT(fabric.ask_text("status"), HasSubstr("from box1 mlx5_1 with P_Key 0x8020"));
}

/// Sixteen hosts, of which `strays` from node5 on are in "storage" and the others in "compute".
std::string findings_with_strays(unsigned strays) {
  WatchedFabric fabric(kTwoSpines);
  std::string partitions = "Default=0x7fff: ALL=limited;\n";
  for (unsigned host = 0; host < 16; ++host) {
    partitions += fmt::format(
        "{}: {}=full;\n", host >= 5 && host < 5 + strays ? "storage=0x20" : "compute=0x10",
        fabric.topology.port(fabric.port(fmt::format("node{} mlx5_0", host))).guid);
  }
  fabric.start(partitions);
  return fabric.findings();
}

TEST(Findings, AFewComputersUnlikeTheirNamesakesAreNoted) {
  EXPECT_EQ(findings_with_strays(0), "");
  EXPECT_EQ(findings_with_strays(1), "warning isolated_host node5 mlx5_0");
  EXPECT_EQ(findings_with_strays(2),
            "note odd_partition node5 mlx5_0; note odd_partition node6 mlx5_0");
  EXPECT_EQ(findings_with_strays(4), "");
}

TEST(Findings, AComputerIsJudgedByAllItsPortsAndOnlyBesideItsNamesakes) {
  test::Sketch sketch;
  const auto leaf = sketch.add_switch("leaf", 20);
  std::string partitions = "Default=0x7fff: ALL=limited;\n";
  unsigned guid = 0x1001;
  for (const std::string name :
       {"admin", "gpu1", "gpu2", "gpu3", "gpu4", "gpu5", "gpu6", "disk1"}) {
    for (const unsigned rail : {0, 1}) {
      sketch.add_host(fmt::format("{} mlx5_{}", name, rail), leaf);
      const unsigned key = name == "gpu6" || name == "disk1" ? 9 : 1 + rail;
      partitions += fmt::format("p{0}={0}: {1:#x}=full;\n", key, guid += 0x1000);
    }
  }
  WatchedFabric fabric(sketch.build());
  fabric.start(partitions);
  EXPECT_EQ(fabric.findings(), "note odd_partition gpu6 mlx5_0");
  EXPECT_THAT(fabric.ask("status")["findings"][0]["text"].get<std::string>(),
              testing::ContainsRegex(
                  "^gpu6 is in .*p9.*, but 5 hosts named like it, such as gpu1, .*p1.*p2"));
  fabric.network.unlink(fabric.port("gpu2 mlx5_1"));
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "note host_down leaf port 6; note odd_partition gpu6 mlx5_0");
}

}  // namespace
}  // namespace weft::console
