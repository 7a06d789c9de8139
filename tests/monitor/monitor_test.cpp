#include <gmock/gmock.h>

#include <deque>

#include "monitor/monitored_fabric.hpp"
#include "weft/base/random.hpp"

namespace weft::monitor {
namespace {

using console::kTwoSpines;
using testing::HasSubstr;
using testing::Not;

wire::LinkRate rate_of(std::string_view text) { return wire::parse_link_rate(text).value(); }

TEST(Monitor, NamesAPulledCableASlowLinkAndRisingErrors) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.watch();
  EXPECT_EQ(site.seen_findings(), "");
  EXPECT_EQ(site.seen()->census.hosts, 16U);

  site.network.unlink(site.port("leaf2", 5));
  site.network.degrade(site.port("leaf3", 1), rate_of("1xHDR"));
  for (int poll = 0; poll < 3; ++poll) {
    site.network.raise_errors(site.port("leaf0", 7), sim::ErrorCounter::symbol_errors, 300);
    site.clock.run_for(11s);
  }
  EXPECT_EQ(site.seen_findings(), site.findings());
  for (const char* part :
       {"link_down leaf2 port 5", "slow_link leaf3 port 1", "link_errors leaf0 port 7"})
    EXPECT_THAT(site.seen_findings(), HasSubstr(part));
}

TEST(Monitor, HearsOfAChangeFromTheSaLongBeforeItsSweep) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.options.sweep_interval = 1h;
  site.watch();
  site.clock.run_for(5s);
  site.network.unlink(site.port("leaf2", 5));
  site.clock.run_for(3s);
  EXPECT_EQ(site.log.count("leaf2 port 5"), 1U);
  EXPECT_EQ(site.seen_findings(), "warning link_down leaf2 port 5");
}

TEST(Monitor, SendsDevicesNoSetNotEvenForAStuckCounter) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.host.kill();
  std::size_t sets = 0;
  site.network.observe_mads([&](const mad::Address&, std::uint32_t, wire::ByteSpan mad) {
    const auto header = wire::decode<wire::Smp>(mad);
    sets += header.method() == wire::Method::set && header.mgmt_class() != wire::MgmtClass::sa;
  });
  site.network.raise_errors(site.port("leaf0", 7), sim::ErrorCounter::link_downs, 1000);
  site.watch();
  site.network.unlink(site.port("leaf2", 5));
  site.network.reboot(site.port("spine1").node);
  site.clock.run_for(2min);
  EXPECT_EQ(sets, 0U);
  EXPECT_THAT(site.seen_findings(), HasSubstr("error no_master"));
  EXPECT_THAT(site.seen_findings(), HasSubstr("link_down leaf2 port 5"));
}

TEST(Monitor, KeepsToItsRate) {
  constexpr unsigned kRate = 500;
  MonitoredFabric site("fat-tree:radix=8,pods=4");
  site.start();
  site.host.kill();
  std::deque<TimePoint> last_second;
  std::size_t most = 0;
  site.network.observe_mads([&](const mad::Address&, std::uint32_t, wire::ByteSpan mad) {
    if (wire::decode<wire::Smp>(mad).method() != wire::Method::get) return;
    last_second.push_back(site.clock.now());
    while (last_second.front() <= site.clock.now() - 1s) last_second.pop_front();
    most = std::max(most, last_second.size());
  });
  site.options.most_per_second = kRate;
  site.watch();
  site.clock.run_for(1min);
  EXPECT_LE(most, kRate + kRate / 50);
  EXPECT_GE(most, kRate / 2);
}

TEST(Monitor, WarnsOfALostRouteUntilItIsMended) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  const Lid victim = site.network.port_info(site.port("node15 mlx5_0")).lid();
  site.host.kill();
  site.network.misroute(site.port("leaf0").node, victim, 2);
  site.watch();
  EXPECT_THAT(site.seen_findings(), HasSubstr("lost_routes"));
  EXPECT_THAT(site.tell("explain", {{"from", "node0"}, {"to", "node15"}, {"format", "text"}}),
              HasSubstr("CANNOT"));
  site.host.start();
  site.catch_up(10min);
  EXPECT_EQ(site.seen_findings(), "");
}

TEST(Monitor, TakesAHostWithANewHighestLidForNoFault) {
  MonitoredFabric site(kTwoSpines);
  site.network.unlink(site.port("node13 mlx5_0"));
  site.start();
  site.options.sweep_interval = 1h;
  site.watch();
  site.network.relink(site.port("node13 mlx5_0"));
  site.clock.run_for(1min);
  EXPECT_EQ(site.seen()->census.hosts, 16U);
  EXPECT_EQ(site.log.count("The tables lose"), 0U);
}

TEST(Monitor, LooksAtTheCablesAgainBeforeItBlamesTheRoutes) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.network.unlink(site.port("leaf3", 6));
  site.catch_up(1s);
  site.options.sweep_interval = 1h;
  site.watch();
  site.clock.run_for(5s);
  // Its driver drops the Report.
  site.network.impair(site.port("node5 mlx5_0"), {.loss = 1});
  site.network.relink(site.port("leaf3", 6));
  site.clock.run_for(40s);
  site.network.impair(site.port("node5 mlx5_0"), {});
  site.network.unlink(site.port("leaf0", 4));
  site.clock.run_for(3min);
  EXPECT_EQ(site.log.count("The tables lose"), 0U);
}

TEST(Monitor, BlamesNoCableForTheLackOfAManager) {
  MonitoredFabric site(kTwoSpines);
  site.watch();
  EXPECT_EQ(site.seen_findings(), "error no_master ");
}

TEST(Monitor, TakesASilenceForNoReboot) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.network.silence(site.port("leaf2").node);
  site.watch();
  site.network.silence(site.port("leaf2").node, false);
  site.clock.run_for(2min);
  EXPECT_EQ(site.seen()->census.hosts, 16U);
  EXPECT_EQ(site.log.count("rebooted"), 0U);
}

TEST(Monitor, WarnsIfItsPartitionsKeepTheCountersFromIt) {
  MonitoredFabric site(kTwoSpines);
  site.start("Default=0x7fff: ALL=limited, SELF=full;\nall=0x10: ALL=full;");
  site.watch();
  site.clock.run_for(2min);
  EXPECT_EQ(site.seen_findings(), "warning no_counters ");
  EXPECT_THAT(site.seen()->findings->front().remedy, HasSubstr("full member"));
}

TEST(Monitor, TakesNoSwitchForLostWhenKeysAreFirstSet) {
  MonitoredFabric site(kTwoSpines);
  site.watch();
  site.clock.run_for(3s);
  site.key = site.host.settings.m_key = Secret(0x5ec2e7);
  site.host.settings.m_key_protect_bits = 2;
  site.start();
  site.clock.run_for(1min);
  EXPECT_EQ(site.seen_findings(), "");
  EXPECT_THAT(site.log.lines, Not(testing::Contains(testing::ContainsRegex("went down|rebooted"))));
}

TEST(Monitor, ExplainsByThePartitionsThatItReads) {
  MonitoredFabric site(kTwoSpines);
  const auto guid = [&](const char* host) { return site.topology.port(site.port(host)).guid; };
  site.start(fmt::format("Default=0x7fff: ALL=limited, SELF=full;\nred=0x10: {}=full, {}=full;",
                         guid("node1 mlx5_0"), guid("node9 mlx5_0")));
  site.watch();
  const auto can_talk = [&](const char* to) {
    return Json::parse(site.tell("explain", {{"from", "node1"}, {"to", to}}))["can_talk"];
  };
  EXPECT_EQ(can_talk("node9"), true);
  EXPECT_EQ(can_talk("node10"), false);
}

TEST(Monitor, ReadsAProtectedFabricWithItsKey) {
  MonitoredFabric site(kTwoSpines);
  site.key = site.host.settings.m_key = Secret(0x5ec2e7);
  site.host.settings.m_key_protect_bits = 2;
  site.start();
  site.watch();
  EXPECT_EQ(site.seen()->census.hosts, 16U);
  EXPECT_EQ(site.seen_findings(), "");
  EXPECT_EQ(site.network.statistics().m_key_violations, 0U);
}

TEST(Monitor, RemembersWhatWentMissingAcrossARestart) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.watch();
  site.network.unlink(site.port("leaf2", 5));
  site.clock.run_for(30s);
  site.monitor->flush();
  site.watch();
  EXPECT_EQ(site.seen_findings(), "warning link_down leaf2 port 5");
  EXPECT_THAT(site.tell("events", {{"format", "text"}}), HasSubstr("went down"));
}

TEST(Monitor, RefusesAManagersState) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.host.daemon->flush();
  site.host.kill();
  const auto port = site.network.open_port(site.port("node5 mlx5_0"));
  const auto opened = Monitor::open({*port, site.clock, site.host.store, site.log},
                                    {.wall_clock = [&] { return site.now(); }});
  ASSERT_FALSE(opened);
  EXPECT_THAT(opened.error().message, HasSubstr("a manager's"));
}

TEST(Monitor, ComparesWithAPlanThatAReloadChanges) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.network.unlink(site.port("leaf2", 5));
  site.catch_up(1s);
  site.options.files.cabling_plan =
      std::make_shared<diag::CablingPlan>(diag::load_cabling_plan(kTwoSpines).value());
  site.watch();
  EXPECT_EQ(site.seen_findings(), "warning missing_cable leaf2 port 5");
  const auto smaller = std::make_shared<diag::CablingPlan>(*site.options.files.cabling_plan);
  std::erase_if(smaller->cables, [](const auto& cable) {
    return cable.from.name == "leaf2" && cable.from.port == 5;
  });
  site.options.files.cabling_plan = smaller;
  site.monitor->reload([](const Result<void>& outcome) { EXPECT_TRUE(outcome); });
  site.clock.run_for(5s);
  EXPECT_EQ(site.seen_findings(), "");
}

TEST(Monitor, ChangesNothingOnCommand) {
  MonitoredFabric site(kTwoSpines);
  site.start();
  site.watch();
  std::optional<console::CommandOutcome> outcome;
  site.monitor->execute({.verb = console::Command::Verb::rebalance},
                        [&](const console::CommandOutcome& result) { outcome = result; });
  site.clock.run_for(1s);
  EXPECT_FALSE(outcome.value());
}

std::set<std::string> links_in_use(const console::View& view) {
  std::set<std::string> links;
  const diag::Chart& chart = *view.chart;
  for (const PortRef end : chart.links) {
    if (!chart.is_in_use(end)) continue;
    links.insert(
        fmt::format("{} {}", chart.cable_name(end), to_string(chart.topology.port(end).rate)));
  }
  return links;
}

TEST(Monitor, ComesToSeeWhatTheManagerSeesAfterAnyChanges) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    sim::NetworkOptions devices = seed % 2 == 0 ? sim::rough_profile() : sim::NetworkOptions();
    devices.seed = seed;
    MonitoredFabric site(kTwoSpines, devices);
    site.start();
    site.catch_up(30s);
    site.watch();
    for (int change = 0; change < 8; ++change) {
      // Port 8 of each leaf stays, so that the fabric stays in one piece.
      const PortRef end = site.port(fmt::format("leaf{}", random.below(4)),
                                    static_cast<PortNumber>(3 + random.below(5)));
      const std::uint64_t kind = random.below(4);
      if (kind == 0) site.network.relink(end);
      if (kind == 1) site.network.unlink(end);
      if (kind == 2 && site.network.topology().port(end).peer)
        site.network.degrade(end, rate_of("2xEDR"));
      if (kind == 3) site.network.reboot(site.port(random.below(2) == 0 ? "spine0" : "leaf3").node);
      site.clock.run_for(std::chrono::milliseconds(random.below(15'000)));
    }
    site.catch_up(20min);
    EXPECT_EQ(links_in_use(*site.seen()), links_in_use(*site.console().board().view()));
    EXPECT_THAT(site.seen_findings(), Not(HasSubstr("lost_routes")));
    EXPECT_THAT(site.seen_findings(), Not(HasSubstr("credit_loop")));
  }
}

}  // namespace
}  // namespace weft::monitor
