// Working traffic stays.

#include "harm/site.hpp"
#include "weft/base/random.hpp"
#include "weft/mad/sa_client.hpp"

namespace weft::test {
namespace {

/// Fails the test if a write from now on leaves fewer talking than `pairs` then says.
void demand_pairs(Site& site, const std::size_t& pairs) {
  site.network.observe_sets([&site, &pairs](PortRef, const wire::Smp& request) {
    if (request.attribute_id() != wire::LinearForwardingTable::kId) return;
    ASSERT_GE(site.count_talking_pairs(), pairs);
  });
}

TEST(AbsentHosts, AWaveOfRebootsWritesNoUnicastBlock) {
  Site site("fat-tree:radix=8,pods=3");
  site.start();
  site.network.observe_sets([](PortRef, const wire::Smp& request) {
    EXPECT_NE(request.attribute_id(), wire::LinearForwardingTable::kId);
  });
  for (std::size_t i = 1; i < site.hosts.size(); i += 2) site.network.power_off(site.hosts[i].node);
  site.catch_up(1min);
  site.host.kill();
  site.catch_up(1min);
  for (const PortRef host : site.hosts) site.network.power_on(host.node);
  site.catch_up(1s);
  EXPECT_EQ(site.count_talking_pairs(), site.hosts.size() * (site.hosts.size() - 1));
}

TEST(AbsentHosts, KeepTheirRoutesAcrossARestartThoughAloneOnTheirSwitch) {
  Site site("torus:dims=5,hosts=1");
  site.start();
  const fabric::ForwardingTables tables = site.network.forwarding_tables();
  site.host.kill();
  site.network.power_off(site.hosts[2].node);
  site.catch_up(1s);
  EXPECT_TRUE(site.host.is_settled());
  EXPECT_EQ(site.network.forwarding_tables(), tables);
}

TEST(AbsentHosts, LoseTheirRoutesWhenForgotten) {
  Site site;
  site.start();
  const Lid lid = site.network.port_info(site.hosts[5]).lid();
  site.network.power_off(site.hosts[5].node);
  site.catch_up(1s);
  EXPECT_NE(site.network.device(site.node("leaf3")).output_port(lid), fabric::kNoRoute);
  site.run("forget");
  EXPECT_EQ(site.network.device(site.node("leaf3")).output_port(lid), fabric::kNoRoute);
}

TEST(SilentSwitches, KeepTheirTrafficThroughRepairsRestartsAndFailovers) {
  for (const std::string then : {"", "restart", "failover"}) {
    SCOPED_TRACE(then);
    Site site("fat-tree:radix=8,leaves=6");
    sim::LinuxHosts kernels(site.network);
    kernels.start();
    site.start(site.tenants(12));
    site.start_standby(site.tenants(12));
    const std::size_t red_pairs = site.count_talking_pairs(kRed);
    const Lid broadcast = site.host.groups().find_group(policy::broadcast_mgid(kRed))->mlid();
    site.network.silence(site.node("leaf2"));
    site.network.silence(site.hosts[5].node);
    site.clock.run_for(30s);
    if (then == "restart") site.standby.kill();
    if (!then.empty()) site.host.kill();
    if (then == "restart") site.host.start();
    site.clock.run_for(1min);

    site.network.reboot(site.hosts[1].node);
    site.network.unlink(site.port("leaf1", 5));
    site.clock.run_for(1min);
    // A silent host of the simulator sends nothing.
    EXPECT_GE(site.count_talking_pairs(kRed), red_pairs - 2 * 11);
    EXPECT_TRUE(site.talks(1, 9, kRed) && site.talks(9, 4, kRed) && site.talks(4, 9, kRed));
    EXPECT_THAT(reached_by(site.network, site.hosts[1], broadcast, kRed),
                testing::Contains(site.hosts[9]));
    for (const char* const line : {"Cutting off", "Multicast does not reach"})
      EXPECT_EQ(site.host.log.count(line) + site.standby.log.count(line), 0U) << line;
  }
}

TEST(SilentSwitches, AnyLeafKeepsItsMulticastAcrossARestart) {
  for (std::size_t leaf = 1; leaf < 4; ++leaf) {
    SCOPED_TRACE(leaf);
    Site site("fat-tree:radix=8,leaves=4");
    sim::LinuxHosts kernels(site.network);
    kernels.start();
    site.start();
    site.clock.run_for(30s);
    const Lid broadcast =
        site.host.groups().find_group(policy::broadcast_mgid(kDefaultPartition))->mlid();
    site.network.silence(site.node(fmt::format("leaf{}", leaf)));
    site.host.kill();
    site.host.start();
    site.clock.run_for(1min);
    EXPECT_THAT(reached_by(site.network, site.hosts[1], broadcast, kDefaultPartition),
                testing::Contains(site.hosts[4 * leaf]));
    EXPECT_EQ(site.host.log.count("Multicast"), 0U);
  }
}

TEST(SilentSwitches, OneThatMayPassMulticastOnGetsNoneAfterARestartAndIsNamed) {
  Site site("torus:dims=5,hosts=1");
  sim::LinuxHosts kernels(site.network);
  kernels.start();
  site.start();
  site.clock.run_for(30s);
  const NodeIndex silent = site.topology.port(site.hosts[1]).peer.node;
  site.network.silence(silent);
  site.host.kill();
  site.host.start();
  site.clock.run_for(1min);
  EXPECT_EQ(site.host.log.count("Multicast is kept from the hosts beyond"), 1U);
}

TEST(SilentSwitches, OneThatLosesSomeSmpsFaresNoWorse) {
  Site site;
  site.start();
  const std::size_t pairs = site.count_talking_pairs();
  site.network.tamper_with(site.node("leaf2"), [](wire::Smp& reply) {
    return reply.attribute_id() != wire::LinearForwardingTable::kId;
  });
  demand_pairs(site, pairs);
  site.host.kill();
  site.host.start();
  site.clock.run_for(5min);
  EXPECT_EQ(site.host.log.count("leaf2 loses too many SMPs"), 1U);
  EXPECT_EQ(site.count_talking_pairs(), pairs);

  site.network.tamper_with(site.node("leaf2"), {});
  site.catch_up(10min);
  EXPECT_EQ(site.findings(), "");
}

TEST(SilentSwitches, TheFirstOneDoesNotStopTheSa) {
  Site site;
  site.start();
  site.network.silence(site.node("leaf0"));
  site.clock.run_for(1min);
  const auto port = site.network.open_port(site.hosts[9]);
  const auto client = mad::SaClient::open(*port, site.clock).value();
  std::optional<bool> is_answered;
  client->get(wire::Query<wire::NodeRecord>().with(wire::NodeRecord::Fields::lid,
                                                   site.network.port_info(site.hosts[13]).lid()),
              [&](const auto& reply) { is_answered = reply.has_value(); });
  site.clock.run_for(1s);
  EXPECT_EQ(is_answered, true);
}

TEST(DuplicateSwitch, AnIdleOneNearerToANewManagerDoesNotDisplaceTheRunningOne) {
  Site site("torus:dims=7,hosts=1");
  site.network.power_off(site.node("switch1"));
  site.network.unlink(site.port("switch1", 3));
  site.start();
  const std::size_t pairs = site.count_talking_pairs();
  site.host.kill();
  site.network.duplicate_guid(site.node("switch3"), site.node("switch1"));
  site.network.power_on(site.node("switch1"));
  site.catch_up(1min);
  EXPECT_EQ(site.count_talking_pairs(), pairs);
}

TEST(DuplicateSwitch, AManagerBehindTheIdleOneLeavesTheRunningOneAlone) {
  Site site;
  site.network.power_off(site.node("leaf3"));
  site.start();
  const std::size_t pairs = site.count_talking_pairs();
  site.network.duplicate_guid(site.node("leaf1"), site.node("leaf3"));
  site.network.power_on(site.node("leaf3"));
  site.host.kill();
  site.start_standby();
  site.clock.run_for(1min);
  EXPECT_EQ(site.count_talking_pairs(), pairs);
  EXPECT_EQ(site.standby.log.count("Duplicate GUID"), 1U);
}

std::size_t count_uplinks_in_use(const Site& site, std::string_view leaf) {
  const sim::Device& device = site.network.device(site.node(leaf));
  std::set<PortNumber> uplinks;
  for (const PortRef host : site.hosts) {
    const PortNumber exit = device.output_port(site.network.port_info(host).lid());
    if (device.ports[exit].peer->device->is_switch()) uplinks.insert(exit);
  }
  return uplinks.size();
}

TEST(Damping, BlamesNoCableForABoot) {
  Site site("fat-tree:radix=8,leaves=8");
  site.start();
  for (int round = 0; round < 6; ++round) {
    for (const std::string_view name : {"spine0", "spine1", "spine2", "spine3", "node20 mlx5_0"}) {
      site.network.power_off(site.node(name));
      site.clock.run_for(1s);
      site.network.power_on(site.node(name));
      site.clock.run_for(1s);
    }
  }
  site.catch_up(30s);
  EXPECT_EQ(count_uplinks_in_use(site, "leaf5"), 4U);
  EXPECT_EQ(site.findings(), "");
  EXPECT_EQ(site.host.log.count("The cable"), 0U);
}

TEST(Damping, TakesAQuarterOfASwitchAtMost) {
  Site site("fat-tree:radix=16,leaves=16");
  site.start();
  for (int round = 0; round < 4; ++round) {
    for (PortNumber uplink = 9; uplink <= 16; ++uplink) {
      site.network.unlink(site.port("leaf5", uplink));
      site.clock.run_for(1100ms);
      site.network.relink(site.port("leaf5", uplink));
      site.clock.run_for(1100ms);
    }
  }
  EXPECT_EQ(site.host.log.count("keeps going down"), 8U);
  EXPECT_EQ(count_uplinks_in_use(site, "leaf5"), 6U);
}

std::string any_fat_tree(Random& random) {
  const std::uint64_t half = random.between(2, 4);
  return random.chance(0.5)
             ? fmt::format("fat-tree:radix={},leaves={},hosts=1", 2 * half,
                           random.between(half + 1, 2 * half))
             : fmt::format("fat-tree:radix={},pods={},hosts=1",
                           2 * std::min<std::uint64_t>(half, 3), random.between(3, 4));
}

/// The cables between switches, and the switches without hosts, as commands name them.
std::vector<std::string> list_inner_parts(const Site& site) {
  std::vector<std::string> parts;
  for (const fabric::NodeIndex node : site.topology.switches()) {
    const std::string& name = site.topology.node(node).description;
    if (name.starts_with("leaf")) continue;
    parts.push_back(name);
    for (PortNumber number = 1; number <= site.topology.node(node).port_count; ++number) {
      if (site.topology.port({node, number}).peer && (number + node) % 3 == 0)
        parts.push_back(fmt::format("{}:{}", name, number));
    }
  }
  return parts;
}

TEST(PlannedWork, OnAFatTreeNoDrainOrRestoreLosesAPacket) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Random random(seed);
    const std::string shape = any_fat_tree(random);
    Site site(shape);
    site.start();
    const std::size_t all = site.count_talking_pairs();
    demand_pairs(site, all);
    for (const std::string& part : list_inner_parts(site)) {
      SCOPED_TRACE(fmt::format("{}: {}", shape, part));
      ASSERT_THAT(site.run("drain", part), testing::StartsWith("0: "));
      ASSERT_THAT(site.run("restore", part), testing::StartsWith("0: "));
      ASSERT_EQ(site.host.log.count("Pausing"), 0U);
    }
  }
}

TEST(PlannedWork, WaitsForASilentLeaf) {
  Site site("fat-tree:radix=8,leaves=8");
  site.start();
  site.run("drain", "spine3");
  site.network.silence(site.node("leaf2"));
  site.catch_up(30s);
  const std::size_t pairs = site.count_talking_pairs();
  demand_pairs(site, pairs);
  EXPECT_THAT(site.run("restore", "spine3"), testing::StartsWith("1: "));
  EXPECT_THAT(site.run("drain", "spine1"), testing::StartsWith("1: "));
  EXPECT_EQ(count_uplinks_in_use(site, "leaf5"), 3U);

  site.network.silence(site.node("leaf2"), false);
  site.catch_up(30s);
  EXPECT_EQ(site.findings(), "note drained spine1");
}

TEST(PlannedWork, OnAFatTreeNoLossOfASpineOrCorePausesARoute) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const std::string shape = any_fat_tree(random);
    Site site(shape);
    site.start();
    std::size_t pairs = 0;
    demand_pairs(site, pairs);
    for (const std::string& part : list_inner_parts(site)) {
      if (part.find(':') != std::string::npos) continue;
      SCOPED_TRACE(fmt::format("{}: {}", shape, part));
      site.network.power_off(site.node(part));
      pairs = site.count_talking_pairs();
      site.catch_up(1s);
      ASSERT_EQ(site.count_talking_pairs(), site.hosts.size() * (site.hosts.size() - 1))
          << testing::PrintToString(site.host.log.lines);
      site.network.power_on(site.node(part));
      pairs = site.hosts.size() * (site.hosts.size() - 1);
      site.catch_up(1s);
      ASSERT_EQ(site.host.log.count("Pausing"), 0U);
    }
  }
}

TEST(SilentSwitch, ThatHidesAStandbyLeavesNoTableBeyondItToBeTrusted) {
  Site site("fat-tree:radix=4,leaves=2");
  site.start();
  site.start_standby();
  site.network.silence(site.node("spine0"));
  site.clock.run_for(1min);
  EXPECT_TRUE(site.standby.is_master());
  EXPECT_FALSE(site.host.last.plan->topology->find(site.topology.node(site.node("leaf1")).guid));
  EXPECT_EQ(site.count_talking_pairs(), 4U * 3U);
}

}  // namespace
}  // namespace weft::test
