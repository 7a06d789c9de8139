#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>

#include "console/watched_fabric.hpp"
#include "support/sketch.hpp"
#include "weft/base/random.hpp"
#include "weft/console/lookup.hpp"
#include "weft/http/host_names.hpp"

namespace weft::console {
namespace {

using testing::HasSubstr;

TEST(Explain, AgreesWithPacketsOnDamagedFabricsWithPartitions) {
  std::size_t delivered = 0;
  std::size_t lost = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    Random random(seed);
    WatchedFabric fabric("fat-tree:radix=4,pods=4");
    std::vector<PortRef> hosts;
    std::string partitions = "Default=0x7fff: ALL=limited;\n";
    for (const PortRef port : fabric.topology.endports()) {
      if (port.number == 0) continue;
      hosts.push_back(port);
      partitions +=
          fmt::format("p={}: {}={};\n", 1 + random.below(2), fabric.topology.port(port).guid,
                      random.below(3) == 0 ? "limited" : "full");
    }
    fabric.start(partitions);
    for (int cut = 0; cut < 4; ++cut) {
      fabric.network.unlink(PortRef{fabric.topology.switches()[1 + random.below(19)],
                                    static_cast<PortNumber>(1 + random.below(4))});
    }
    fabric.catch_up(15s);
    for (int pair = 0; pair < 40; ++pair) {
      const PortRef from = hosts[1 + random.below(7)];
      const PortRef to = hosts[8 + random.below(8)];
      const Json route = fabric.ask(
          "explain", {{"from", fabric.topology.name(from)}, {"to", fabric.topology.name(to)}});
      const auto arrives = [&](std::uint16_t partition) {
        return fabric.network
                   .probe({.from = from,
                           .to = fabric.network.port_info(to).lid(),
                           .partition = PKey(partition)})
                   .ends.at(0)
                   .fate == sim::Fate::delivered;
      };
      const bool can_talk = arrives(1) || arrives(2);
      ++(can_talk ? delivered : lost);
      ASSERT_EQ(route["can_talk"], can_talk) << "seed " << seed << ": " << route.dump();
      for (std::size_t hop = 1; can_talk && hop < route["hops"].size(); ++hop) {
        const Json& exit = route["hops"][hop]["from"];
        const auto& device =
            fabric.network.device(fabric.port(exit["guid"].get<std::string>()).node);
        ASSERT_EQ(exit["port"], device.output_port(fabric.network.port_info(to).lid()));
      }
    }
  }
  EXPECT_GT(delivered, 50U);
  EXPECT_GT(lost, 50U);
}

fabric::Topology oddly_named_fabric() {
  test::Sketch sketch;
  const auto leaf = sketch.add_switch("MF0;leaf-7:MQM8700/U1");
  sketch.add_host("gpu1 mlx5_1", leaf, Lid(21));
  sketch.add_host("gpu1 mlx5_0", leaf, Lid(20));
  sketch.add_host("MT4123 ConnectX6 Mellanox Technologies", leaf, Lid(30));
  sketch.add_host("MT4123 ConnectX6 Mellanox Technologies", leaf, Lid(31));
  sketch.add_host("a,b[1-9]# HCA-1", leaf, Lid(40));
  return sketch.build();
}

TEST(Lookup, TakesNamesGuidsAndLids) {
  WatchedFabric fabric(oddly_named_fabric());
  fabric.start();
  fabric.console().publisher().set_files(diag::NodeNames{{Guid(0x4000), "disk1"}}, nullptr);
  fabric.catch_up();
  const auto chart = fabric.console().board().view()->chart;
  const auto endport = [&](const char* typed) {
    const auto ports = find_endports(*chart, typed);
    return ports ? chart->topology.name(ports->front()) : ports.error().message;
  };
  for (const char* typed : {"gpu1", " GPU1 ", "gpu1 mlx5_0", "20", "0x14", "0x0000000000003001",
                            "H-0000000000003000", "gpu1 mlx5_0:1", "20 port 1"}) {
    EXPECT_EQ(endport(typed), "gpu1 mlx5_0") << typed;
  }
  for (const char* typed :
       {"leaf-7", "leaf-7:3", "MF0;leaf-7:MQM8700/U1", "MF0;leaf-7:MQM8700/U1:3"}) {
    EXPECT_EQ(endport(typed), "leaf-7") << typed;
  }
  EXPECT_EQ(endport("30"), "disk1");
  EXPECT_EQ(endport("999"), "no port has LID 999");
  EXPECT_THAT(endport("leaf-7:9"), HasSubstr("has no port 9"));
  EXPECT_THAT(endport("MT4123 ConnectX6 Mellanox Technologies"), HasSubstr("fits 2 nodes"));
  EXPECT_THAT(endport(""), HasSubstr("no node is called"));
  EXPECT_THAT(find_switch_or_cable(*chart, "gpu1").error().message, HasSubstr("fits 2 nodes"));
}

TEST(Lookup, TakesEveryNameThatMessagesPrint) {
  WatchedFabric fabric(kTwoPods);
  for (const char* name : {"leaf1", "leaf2", "node3 mlx5_0", "node4 mlx5_0"}) {
    fabric.network.set_description(fabric.port(name).node, "MF0;twin:1 (old)");
  }
  fabric.start();
  const auto chart = fabric.console().board().view()->chart;
  const fabric::Topology& topology = chart->topology;
  for (fabric::NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    const PortRef whole{node, 0};
    const PortRef port{node, static_cast<PortNumber>(topology.node(node).is_switch() ? 3 : 0)};
    EXPECT_EQ(find_places(*chart, topology.name(whole)), std::vector{whole})
        << topology.name(whole);
    EXPECT_EQ(find_places(*chart, topology.file_name(node)), std::vector{whole});
    EXPECT_EQ(find_places(*chart, topology.name(port)), std::vector{port}) << topology.name(port);
  }
}

TEST(Slurm, NamesOnlyHostsThatSlurmCouldKnow) {
  WatchedFabric fabric(oddly_named_fabric());
  fabric.start();
  EXPECT_THAT(fabric.ask_text("slurm"), HasSubstr("# Left out: 3 host ports "));
  EXPECT_THAT(fabric.ask_text("slurm"), testing::EndsWith("\nSwitchName=leaf-7 Nodes=gpu1\n"));
}

TEST(Slurm, JoinsLeavesThatHaveNoCommonParent) {
  test::Sketch sketch;
  const auto left = sketch.add_switch("left");
  const auto right = sketch.add_switch("right");
  sketch.cable(left, right);
  sketch.add_host("a", left);
  sketch.add_host("b", right);
  WatchedFabric fabric(sketch.build());
  fabric.start();
  EXPECT_THAT(fabric.ask_text("slurm"),
              testing::EndsWith("\nSwitchName=weft-root Switches=left,right\n"));
}

TEST(Answers, HoldNoKeyAndNoLiveByteOfADescription) {
  WatchedFabric fabric(kTwoPods);
  fabric.host.settings.m_key = Secret(0x5ec2e75ec2e7);
  fabric.host.settings.sm_key = Secret(0x5ec2e75ec2e7);
  fabric.start();
  for (const char* name : {"node1 mlx5_0", "leaf0"}) {
    fabric.network.set_description(fabric.port(name).node, "<b>\"}\\\n\x1b[2J\xff\xfe{} x=1");
  }
  fabric.network.degrade(fabric.port("node1 mlx5_0"), {.width = wire::LinkWidth::x1});
  fabric.console().publisher().remark(Severity::error, "a file called \x1b[2J\xff\n is missing");
  fabric.catch_up(20s);
  for (const char* topic :
       {"status", "events", "topology", "ports", "explain", "slurm", "metrics"}) {
    for (const char* format : {"json", "text"}) {
      const std::string text = fabric.ask_text(
          topic, {{"format", format}, {"from", "node0"}, {"to", "0x0200000100000011"}});
      EXPECT_EQ(text.find("<b>?}") != std::string::npos, topic != std::string("slurm")) << topic;
      EXPECT_EQ(text.find_first_of("\x1b\xff\xfe"), std::string::npos) << topic;
      EXPECT_EQ(text.find("5ec2e7"), std::string::npos) << topic;
      EXPECT_EQ(text.find(std::to_string(0x5ec2e75ec2e7)), std::string::npos) << topic;
      EXPECT_TRUE(!text.starts_with('{') || Json::accept(text)) << topic;
    }
  }
}

TEST(Answers, RefuseBadQueries) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  EXPECT_EQ(fabric.ask("events", {{"after", "-1"}})["error"], "after must be a whole number");
  EXPECT_EQ(fabric.ask("events", {{"after", "99999"}})["events"].size(), 0U);
  EXPECT_EQ(fabric.ask("events", {{"limit", "1"}})["events"].size(), 1U);
  EXPECT_EQ(fabric.ask("drain", {{"node", "leaf0"}})["error"], "there is no such page");
  EXPECT_TRUE(fabric.ask("explain", {{"from", "node0"}}).contains("error"));
  EXPECT_TRUE(fabric.ask("ports", {{"node", std::string(9000, 'x')}}).contains("error"));
}

TEST(Board, KeepsTheLatestEvents) {
  Board board({});
  board.post(board.view(), std::vector<Event>(Board::kMostEvents + 5));
  const EventPage page = board.events(0, 2 * Board::kMostEvents);
  EXPECT_EQ(page.events.front().number, 6U);
  EXPECT_EQ(page.events.back().number, page.last);
}

/// Pulls the plug, and gives the manager no time to repair anything.
void expect_no_route_crosses(WatchedFabric& fabric, const std::string& name) {
  fabric.network.power_off(fabric.port(name).node);
  for (const PortRef from : fabric.topology.endports()) {
    for (const PortRef to : fabric.topology.endports()) {
      if (from.number == 0 || to.number == 0) continue;
      const auto sent =
          fabric.network.probe({.from = from, .to = fabric.network.port_info(to).lid()});
      ASSERT_EQ(sent.ends.at(0).fate, sim::Fate::delivered);
    }
  }
}

TEST(Drain, LetsASwitchGoWithoutLosingAPacketOrRaisingAnAlarm) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  ASSERT_FALSE(fabric.command("drain", "spine2").value().shows_fault);
  expect_no_route_crosses(fabric, "spine2");
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "note drained spine2");

  ASSERT_TRUE(fabric.command("forget"));
  ASSERT_TRUE(fabric.command("restore", "0x0200000200000060"));
  EXPECT_EQ(fabric.findings(), "");
}

TEST(Drain, KnowsACableByEitherEndAndWarnsOfTheLastWay) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  EXPECT_FALSE(fabric.command("drain", "leaf2:4").value().shows_fault);
  EXPECT_FALSE(fabric.command("drain", "spine3:1").value().shows_fault);
  EXPECT_EQ(fabric.findings(), "note drained leaf2 port 4");
  EXPECT_THAT(whole_text(fabric.command("drain", "leaf3").value().body),
              HasSubstr("only way to 2 host ports"));
  EXPECT_TRUE(fabric.command("drain", "node3").value().shows_fault);
  EXPECT_TRUE(fabric.command("restore", "spine3:1"));
  EXPECT_THAT(fabric.command("restore", "spine3:1").error().message, HasSubstr("is not drained"));
}

TEST(Drain, RefusesTheLastSpineInEitherOrder) {
  for (const auto& [first, second] :
       {std::pair("spine0", "spine1"), std::pair("spine1", "spine0")}) {
    WatchedFabric fabric(kTwoSpines);
    fabric.start();
    ASSERT_FALSE(fabric.command("drain", first).value().shows_fault);
    Answer refused = fabric.command("drain", second).value();
    EXPECT_TRUE(refused.shows_fault);
    EXPECT_THAT(whole_text(std::move(refused.body)),
                HasSubstr(fmt::format("Not drained: without the switch {}, the routes to 12 host "
                                      "ports would cross the switch {},",
                                      second, first)));
    fabric.catch_up(1min);
    EXPECT_EQ(fabric.findings(), fmt::format("note drained {}", first));
    expect_no_route_crosses(fabric, first);
  }
}

TEST(Drain, RefusesTheLastUplinkInAnyOrder) {
  std::array ports{5, 6, 7, 8};
  do {
    WatchedFabric fabric(kTwoSpines);
    fabric.start();
    for (const int port : ports) {
      EXPECT_EQ(fabric.command("drain", fmt::format("leaf1:{}", port)).value().shows_fault,
                port == ports.back());
    }
    EXPECT_EQ(fabric.host.manager->drained().size(), 3U);
    const Json route = fabric.ask("explain", {{"from", "node4"}, {"to", "node0"}});
    EXPECT_EQ(route["hops"][1]["from"]["port"], ports.back());
  } while (std::ranges::next_permutation(ports).found);
}

TEST(Drain, KeepsADrainedLeafOffADrainedSpine) {
  for (const char* leaf : {"leaf0", "leaf1"}) {
    WatchedFabric fabric(kTwoSpines);
    fabric.start();
    EXPECT_THAT(whole_text(fabric.command("drain", leaf).value().body),
                HasSubstr("as far as possible"));
    EXPECT_FALSE(fabric.command("drain", "spine0").value().shows_fault);
    EXPECT_THAT(whole_text(fabric.command("drain", "spine1").value().body),
                HasSubstr("Not drained"));
    EXPECT_EQ(fabric.ask("status")["healthy"], true);
    expect_no_route_crosses(fabric, "spine0");
  }
}

TEST(Drain, WarnsWhileAFailureKeepsADrainedPartInUse) {
  WatchedFabric fabric(kTwoSpines);
  fabric.start();
  ASSERT_TRUE(fabric.command("drain", "spine0"));
  for (const PortNumber uplink : {7, 8}) fabric.network.unlink(fabric.port("leaf1", uplink));
  fabric.catch_up();
  EXPECT_THAT(fabric.findings(), HasSubstr("warning drained_in_use spine0"));
  EXPECT_EQ(fabric.host.log.count("in use: the switch spine0 is the only way to 4 host ports"), 1U);
  for (const PortNumber uplink : {7, 8}) fabric.network.relink(fabric.port("leaf1", uplink));
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "note drained spine0");
}

TEST(Drain, RestoringAheadOfThePlanRaisesNoAlarm) {
  WatchedFabric fabric(kTwoSpines);
  fabric.start();
  for (const char* cable : {"leaf1:5", "leaf1:6", "leaf1:7"})
    ASSERT_TRUE(fabric.command("drain", cable));
  for (const Place& part : std::set(fabric.host.manager->drained())) {
    fabric.console().execute({Command::Verb::restore, part}, [](const CommandOutcome&) {});
    bool is_current = false;
    fabric.console().when_current([&] { is_current = true; });
    fabric.clock.run_until([&] { return is_current; }, 1s);
  }
  fabric.catch_up();
  EXPECT_EQ(fabric.findings(), "");
  EXPECT_THAT(fabric.ask_text("events"), Not(HasSubstr("carries no traffic")));
}

TEST(Standby, IsHealthyAndPointsToTheMaster) {
  WatchedFabric fabric(kTwoPods);
  fabric.start();
  test::ManagerHost rival(fabric.network, fabric.clock, fabric.port("node7 mlx5_0"));
  rival.settings.priority = 9;
  rival.start();
  fabric.catch_up(20s);
  const Json status = fabric.ask("status");
  EXPECT_EQ(status["state"], "standby");
  EXPECT_EQ(status["healthy"], true);
  EXPECT_EQ(status["managers"][1]["priority"], 9);
  EXPECT_EQ(fabric.ask("ports")["error"],
            "this manager is a standby. Ask the master, on node7 mlx5_0.");
  EXPECT_FALSE(fabric.command("drain", "leaf1"));

  rival.kill();
  fabric.catch_up(1min);
  EXPECT_EQ(fabric.ask("status")["hosts"], 8);
  EXPECT_GT(fabric.ask("status")["counters_version"], status["counters_version"]);
}

TEST(HostNames, TakesOnlyWhatAnotherSiteCannotControl) {
  const http::HostNames local{.is_loopback = true, .names = {"", "map.test"}};
  for (const char* host :
       {"localhost", "LocalHost:80", "127.0.0.1:8080", "[::1]", "[::1]:1", "map.test"}) {
    EXPECT_TRUE(local.accepts(host)) << host;
  }
  for (const char* host : {"", ":80", "evil.test", "localhost.evil.test", "127.0.0.1.evil.test",
                           "localhost:80@evil.test", "192.0.2.1"}) {
    EXPECT_FALSE(local.accepts(host)) << host;
  }
  const http::HostNames open{.is_loopback = false};
  EXPECT_TRUE(open.accepts("192.0.2.1:8080"));
  EXPECT_TRUE(open.accepts("[2001:db8::1]:8080"));
  EXPECT_FALSE(open.accepts("evil.test:8080"));
}

}  // namespace
}  // namespace weft::console
