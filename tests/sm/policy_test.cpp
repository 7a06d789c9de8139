#include <gmock/gmock.h>

#include <set>

#include "support/managed_fabric.hpp"
#include "weft/base/random.hpp"
#include "weft/base/text.hpp"
#include "weft/sm/apply/port_settings.hpp"

namespace weft::sm {
namespace {

using fabric::PortRef;
using testing::ElementsAre;
using testing::HasSubstr;

/// Eight hosts, the first of which runs the manager. "@3" in a partition file is host 3.
struct TenantFabric : test::ManagedFabric {
  explicit TenantFabric(const sim::NetworkOptions& options = {})
      : ManagedFabric("fat-tree:radix=4,leaves=4", options) {
    for (const PortRef endport : topology.endports()) {
      if (endport.number != 0) hosts.push_back(endport);
    }
  }

  std::shared_ptr<const policy::Policy> parse(std::string partitions,
                                              std::string_view options = "") {
    for (std::size_t at = 0; (at = partitions.find('@')) != std::string::npos;) {
      partitions.replace(at, 2,
                         fmt::format("{}", topology.port(hosts[partitions[at + 1] - '0']).guid));
    }
    LineReader option_lines("opensm.conf", options);
    LineReader partition_lines("partitions.conf", partitions);
    policy::Policy policy{.options = policy::read_options(option_lines).value().options};
    std::vector<std::string> remarks;
    policy.partitions =
        policy::read_partitions(partition_lines, {.qos = policy.options.qos}, remarks)
            .value()
            .value();
    return std::make_shared<const policy::Policy>(std::move(policy));
  }

  SweepReport::Outcome apply(const std::string& partitions, std::string_view options = "") {
    host.policy = parse(partitions, options);
    if (host.manager) host.reload();
    return settle();
  }

  sim::Fate send(std::size_t from, std::size_t to, unsigned partition, std::uint8_t sl = 0) {
    const sim::Probe probe{hosts[from], network.port_info(hosts[to]).lid(), PKey(partition), sl};
    return network.probe(probe).ends.at(0).fate;
  }

  /// Every (from, to) between which a packet gets through, in any partition of these tests.
  std::set<std::pair<std::size_t, std::size_t>> who_talks() {
    std::set<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t from = 0; from < hosts.size(); ++from) {
      for (std::size_t to = 0; to < hosts.size(); ++to) {
        for (const unsigned partition : {1, 2, 3, 0x7FFF}) {
          if (from != to && send(from, to, partition) == sim::Fate::delivered)
            pairs.emplace(from, to);
        }
      }
    }
    return pairs;
  }

  std::set<std::pair<std::size_t, std::size_t>> who_may_talk(const std::string& partitions) {
    const policy::PortPolicy ports(parse(partitions), topology, host.place);
    std::set<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t from = 0; from < hosts.size(); ++from) {
      for (std::size_t to = 0; to < hosts.size(); ++to) {
        if (from != to && ports.may_see(hosts[from], hosts[to])) pairs.emplace(from, to);
      }
    }
    return pairs;
  }

  PortRef gate(std::size_t index) const { return topology.port(hosts[index]).peer; }

  std::string keys(PortRef ref) const {
    std::string text;
    for (const PKey key : network.port(ref).p_keys()) text += fmt::format("{:04x} ", key.value);
    return text.substr(0, text.size() - 1);
  }

  std::vector<PortRef> hosts;
};

auto one_fault_with(const std::string& text) {
  return ElementsAre(testing::Property(&fabric::Fault::line, HasSubstr(text)));
}

constexpr auto kSubnetUp = SweepReport::Outcome::up;
const std::string kTwoTenants = "red=1, defmember=full: @1, @2, @3; blue=2: @4=full, @5, @6;";

TEST(PolicyProgramming, TenantsHaveNoWayAcrossFromTheFirstPacketOn) {
  TenantFabric site;
  const auto allowed = site.who_may_talk(kTwoTenants);
  site.network.observe_sets([&](PortRef, const wire::Smp& smp) {
    if (smp.attribute_id() != wire::PortInfo::kId) return;
    ASSERT_TRUE(std::ranges::includes(allowed, site.who_talks()));
  });
  ASSERT_EQ(site.apply(kTwoTenants), kSubnetUp);
  EXPECT_EQ(site.who_talks(), allowed);
  EXPECT_TRUE(allowed.contains({1, 3}) && allowed.contains({5, 4}));
  EXPECT_FALSE(allowed.contains({1, 4}) || allowed.contains({5, 6}));
  EXPECT_EQ(site.keys(site.hosts[1]), "7fff 8001");
  EXPECT_EQ(site.keys(site.gate(5)), "7fff 0002");
  EXPECT_THAT(site.host.last.faults, ElementsAre());
}

TEST(PolicyProgramming, TheSwitchStopsAHostThatWritesItsOwnTable) {
  TenantFabric site;
  ASSERT_EQ(site.apply(kTwoTenants), kSubnetUp);
  const auto port = site.network.open_port(site.hosts[4]);
  const auto client = mad::SmpClient::open(*port, site.clock).value();
  wire::PKeyTable forged;
  forged.set_entry(0, PKey(0xFFFF));
  forged.set_entry(1, PKey(0x8001));
  client->set(wire::DirectedPath(), 0, forged, [](const auto& reply) { EXPECT_TRUE(reply); });
  site.clock.run_for(std::chrono::milliseconds(1));
  EXPECT_EQ(site.send(4, 1, 1), sim::Fate::partition_inbound);
  EXPECT_EQ(site.send(4, 1, 0x7FFF), sim::Fate::partition_inbound);
  EXPECT_EQ(site.send(1, 4, 1), sim::Fate::partition_outbound);
}

std::string random_tenants(Random& random) {
  std::string text = random.chance(0.2) ? "Default: ALL=full;" : "Default: ALL;";
  for (int host = 1; host < 8; ++host) {
    text += fmt::format("{}: @{}={};", random.between(1, 3), host,
                        random.chance(0.7) ? "full" : "limited");
  }
  return text;
}

TEST(PolicyProgramming, NoWriteOfAReloadOpensWhatBothPoliciesBarOrCutsWhatBothAllow) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    TenantFabric site({.seed = seed, .loss = seed % 2 == 0 ? 0 : 0.05});
    const std::string stays = "steady=9, defmember=full: @1, @7;";
    const std::string before = stays + random_tenants(random);
    const std::string after = stays + random_tenants(random);
    const char* options = seed % 4 < 2 ? "" : "part_enforce off";
    ASSERT_EQ(site.apply(before, options), kSubnetUp);

    const auto old_pairs = site.who_may_talk(before);
    const auto new_pairs = site.who_may_talk(after);
    std::size_t writes = 0;
    site.network.observe_sets([&](PortRef, const wire::Smp&) {
      ++writes;
      const auto now = site.who_talks();
      ASSERT_TRUE(std::ranges::includes(old_pairs, now) || std::ranges::includes(new_pairs, now));
      ASSERT_EQ(site.send(1, 7, 9), sim::Fate::delivered);
    });
    ASSERT_EQ(site.apply(after, options), kSubnetUp);
    EXPECT_GT(writes, 0);
    auto talking = site.who_talks();
    talking.insert({{1, 7}, {7, 1}});
    EXPECT_EQ(talking, new_pairs);
  }
}

TEST(PolicyProgramming, KeysKeepTheirIndexesThroughReloadsAndRestarts) {
  TenantFabric site;
  ASSERT_EQ(site.apply("a=1: @1; b=2: @1; c=3: @1;"), kSubnetUp);
  ASSERT_EQ(site.apply("b=2: @1=full; c=3: @1; d=0x100: @1;"), kSubnetUp);
  EXPECT_EQ(site.keys(site.hosts[1]), "7fff 0000 8002 0003 0100");
  site.host.kill();
  site.network.observe_sets(
      [](PortRef, const wire::Smp& smp) { EXPECT_NE(smp.attribute_id(), wire::PKeyTable::kId); });
  ASSERT_EQ(site.settle(), kSubnetUp);
  EXPECT_EQ(site.keys(site.hosts[1]), "7fff 0000 8002 0003 0100");
}

TEST(PolicyProgramming, TablesOfSeveralBlocksGrowAndShrink) {
  TenantFabric site({.caps = {.enforced_p_keys = 128}});
  std::string many;
  for (int key = 1; key <= 70; ++key) many += fmt::format("{}: @1=full, @2;", key);
  ASSERT_EQ(site.apply(many), kSubnetUp);
  EXPECT_EQ(site.send(1, 2, 70), sim::Fate::delivered);
  site.host.kill();
  ASSERT_EQ(site.apply("1: @1;"), kSubnetUp);
  EXPECT_EQ(site.keys(site.hosts[1]), "7fff 0001");
  EXPECT_EQ(site.keys(site.gate(2)), "7fff");
}

TEST(PolicyProgramming, EnforcementStartsOnARunningFabricWithoutALoss) {
  TenantFabric site;
  ASSERT_EQ(site.apply(kTwoTenants, "part_enforce off"), kSubnetUp);
  EXPECT_FALSE(site.network.port_info(site.gate(1)).partition_enforcement_inbound());
  site.network.observe_sets(
      [&](PortRef, const wire::Smp&) { ASSERT_EQ(site.send(1, 3, 1), sim::Fate::delivered); });
  ASSERT_EQ(site.apply(kTwoTenants), kSubnetUp);
  EXPECT_TRUE(site.network.port_info(site.gate(1)).partition_enforcement_inbound());
  EXPECT_TRUE(site.network.port_info(site.gate(1)).partition_enforcement_outbound());
}

TEST(PolicyProgramming, ARebootedHostOrSwitchIsConfinedBeforeItRuns) {
  TenantFabric site;
  ASSERT_EQ(site.apply(kTwoTenants), kSubnetUp);
  const auto allowed = site.who_may_talk(kTwoTenants);
  site.network.observe_sets([&](PortRef, const wire::Smp&) {
    ASSERT_TRUE(std::ranges::includes(allowed, site.who_talks()));
  });
  site.network.reboot(site.hosts[2].node);
  site.network.reboot(site.gate(5).node);
  site.clock.run_for(std::chrono::seconds(15));
  ASSERT_EQ(site.settle(), kSubnetUp);
  EXPECT_EQ(site.who_talks(), allowed);
  EXPECT_EQ(site.keys(site.gate(5)), "7fff 0002");
}

TEST(PolicyProgramming, ATableThatIsTooSmallIsAFaultAndStillEnforces) {
  TenantFabric site({.caps = {.enforced_p_keys = 2}});
  ASSERT_EQ(site.apply("a=1: @1=full, @2; b=2: @1=full, @3;"), kSubnetUp);
  EXPECT_EQ(site.send(1, 2, 1), sim::Fate::delivered);
  EXPECT_EQ(site.send(1, 3, 2), sim::Fate::partition_inbound);
  EXPECT_THAT(site.host.last.faults,
              one_fault_with("has room for 2 P_Keys but needs 3, so it is cut off from "
                             "partition \"b\" (0x0002)."));
  ASSERT_EQ(site.apply("a=1: @1=full, @2;"), kSubnetUp);
  EXPECT_THAT(site.host.last.faults, ElementsAre());
}

TEST(PolicyProgramming, AdaptersConfineTenantsWhereSwitchesCannot) {
  TenantFabric site({.caps = {.enforced_p_keys = 0}});
  ASSERT_EQ(site.apply(kTwoTenants), kSubnetUp);
  EXPECT_EQ(site.who_talks(), site.who_may_talk(kTwoTenants));
  EXPECT_THAT(site.host.last.faults, ElementsAre());
}

TEST(PolicyProgramming, ASwitchThatIgnoresEnforcementIsAFaultOnlyWithTenants) {
  TenantFabric site;
  site.network.tamper_with(site.gate(7).node, [](wire::Smp& reply) {
    if (reply.attribute_id() != wire::PortInfo::kId) return true;
    auto info = wire::decode<wire::PortInfo>(reply.data());
    info.set_partition_enforcement_inbound(false);
    reply.set_data(info.bytes);
    return true;
  });
  ASSERT_EQ(site.settle(), kSubnetUp);
  EXPECT_THAT(site.host.last.faults, ElementsAre());
  ASSERT_EQ(site.apply(kTwoTenants), kSubnetUp);
  EXPECT_THAT(site.host.last.faults, one_fault_with("does not enforce partitions"));
}

TEST(PolicyProgramming, NobodyJoinsAPartitionThatASilentHostCouldNotLeave) {
  const std::string before = "a=1, defmember=full: @6, @7;";
  const std::string after = "a=1, defmember=full: @1, @2;";
  for (const bool whole_leaf : {false, true}) {
    SCOPED_TRACE(whole_leaf);
    TenantFabric site;
    ASSERT_EQ(site.apply(before), kSubnetUp);
    const fabric::NodeIndex silent = whole_leaf ? site.gate(7).node : site.hosts[7].node;
    site.network.silence(silent);
    site.network.observe_sets(
        [&](PortRef, const wire::Smp&) { ASSERT_NE(site.send(7, 1, 1), sim::Fate::delivered); });
    site.apply(after);
    site.clock.run_for(std::chrono::minutes(2));
    // A switch that answers shuts its silent host out, so the others need not wait.
    EXPECT_EQ(site.send(1, 2, 1) == sim::Fate::delivered, !whole_leaf);
    site.network.silence(silent, false);
    site.clock.run_for(std::chrono::minutes(2));
    EXPECT_EQ(site.who_talks(), site.who_may_talk(after));
    EXPECT_THAT(site.host.last.faults, ElementsAre());
  }
}

constexpr std::string_view kLaneOptions =
    "qos TRUE\nqos_sl2vl 0,1,6,15\nqos_ca_vlarb_low 1:64,5:32\nqos_swe_high_limit 7\n";

void expect_lanes(TenantFabric& site) {
  const sim::DevicePort& adapter = site.network.port(site.hosts[3]);
  const sim::DevicePort& gate = site.network.port(site.gate(3));
  const sim::DevicePort& trunk = site.network.port({site.gate(3).node, 4});
  ASSERT_TRUE(trunk.peer->device->is_switch());
  EXPECT_EQ(adapter.sl_to_vl(0).entry(2), 2);
  for (PortNumber input = 0; input <= 4; ++input) {
    EXPECT_EQ(gate.sl_to_vl(input).entry(2), 2);
    EXPECT_EQ(trunk.sl_to_vl(input).entry(2), 6);
  }
  EXPECT_EQ(adapter.allocated_extras->arbitration[0].entry(1), 0x0120);
  EXPECT_EQ(trunk.allocated_extras->arbitration[0].entry(7), 0x0704);
  EXPECT_EQ(gate.info.vl_high_limit(), 7);
  EXPECT_EQ(site.send(1, 7, 0x7FFF, 2), sim::Fate::delivered);
  EXPECT_EQ(site.send(1, 7, 0x7FFF, 3), sim::Fate::no_lane);
}

TEST(PolicyProgramming, QosTablesAreWrittenOnlyWhenOnAndWhereTheyDiffer) {
  TenantFabric site;
  std::size_t writes = 0;
  site.network.observe_sets([&](PortRef, const wire::Smp& smp) {
    const wire::AttributeId id = smp.attribute_id();
    if (id == wire::SlToVlTable::kId || id == wire::VlArbitrationTable::kId) ++writes;
  });
  ASSERT_EQ(site.apply("Default: ALL=full;", kLaneOptions.substr(9)), kSubnetUp);
  EXPECT_EQ(writes, 0);
  ASSERT_EQ(site.apply("Default: ALL=full;", kLaneOptions), kSubnetUp);
  expect_lanes(site);

  writes = 0;
  site.host.kill();
  ASSERT_EQ(site.settle(), kSubnetUp);
  EXPECT_EQ(writes, 0);
  ASSERT_EQ(site.apply("Default: ALL=full;", std::string(kLaneOptions) + "qos_ca_vlarb_high 0:9"),
            kSubnetUp);
  EXPECT_EQ(writes, site.hosts.size());
}

TEST(PolicyProgramming, QosTablesReachPlainSwitchesAndOutlastReboots) {
  for (const bool optimised : {true, false}) {
    SCOPED_TRACE(optimised);
    TenantFabric site({.loss = 0.02});
    for (const fabric::NodeIndex node : site.topology.switches()) {
      if (optimised) continue;
      site.network.tamper_with(node, [](wire::Smp& reply) {
        if (reply.attribute_id() != wire::SwitchInfo::kId) return true;
        auto info = wire::decode<wire::SwitchInfo>(reply.data());
        info.set_optimized_sl_to_vl(0);
        reply.set_data(info.bytes);
        return true;
      });
    }
    bool used_optimised_form = false;
    site.network.observe_sets([&](PortRef, const wire::Smp& smp) {
      used_optimised_form |=
          smp.attribute_id() == wire::SlToVlTable::kId && smp.attribute_modifier() > 0xFFFF;
    });
    ASSERT_EQ(site.apply("Default: ALL=full;", kLaneOptions), kSubnetUp);
    expect_lanes(site);
    site.network.reboot(site.gate(3).node);
    site.network.reboot(site.hosts[3].node);
    site.clock.run_for(std::chrono::seconds(15));
    ASSERT_EQ(site.settle(), kSubnetUp);
    expect_lanes(site);
    EXPECT_EQ(used_optimised_form, optimised);
  }
}

TEST(PartitionReload, AdmitsNobodyBesideAHostWhoseKeysCouldNeverBeRead) {
  TenantFabric site;
  ASSERT_EQ(site.apply("Default : ALL, SELF=full ; red=1 : @2=full ;"), SweepReport::Outcome::up);
  site.host.kill();
  site.network.observe_sets(
      [&](PortRef, const wire::Smp&) { EXPECT_NE(site.send(2, 4, 1), sim::Fate::delivered); });
  site.clock.set_background_delay(std::chrono::milliseconds(100));
  site.host.policy = site.parse("Default : ALL, SELF=full ; red=1 : @4=full ;");
  site.host.start();
  // After the survey, and before the keys are read.
  site.clock.run_for(std::chrono::milliseconds(50));
  site.network.silence(site.gate(2).node);
  site.clock.run_for(std::chrono::minutes(1));
  EXPECT_NE(site.send(2, 4, 1), sim::Fate::delivered);

  site.network.silence(site.gate(2).node, false);
  site.clock.run_for(std::chrono::minutes(1));
  EXPECT_EQ(std::ranges::count(site.network.port(site.hosts[4]).p_keys(), PKey(0x8001)), 1);
}

TEST(PartitionReload, ASilentHostWithUnreadKeysIsTakenToHoldAll) {
  TenantFabric site;
  const std::string unenforced = "part_enforce off\n";
  ASSERT_EQ(site.apply("Default : ALL, SELF=full ; red=1 : @2=full ;", unenforced),
            SweepReport::Outcome::up);
  site.host.kill();
  site.clock.set_background_delay(std::chrono::milliseconds(100));
  site.host.policy = site.parse("Default : ALL, SELF=full ; red=1 : @4=full ;", unenforced);
  site.host.start();
  site.clock.run_for(std::chrono::milliseconds(50));
  site.network.silence(site.hosts[2].node);
  site.clock.run_for(std::chrono::minutes(1));
  EXPECT_EQ(std::ranges::count(site.network.port(site.hosts[4]).p_keys(), PKey(0x8001)), 0);
  EXPECT_EQ(site.host.log.count("may have P_Key"), 1U);
}

TEST(PartitionReload, ASwitchThatKeepsFallingSilentPutsNoBlameOnItsCables) {
  for (const bool has_hosts : {false, true}) {
    TenantFabric site;
    ASSERT_EQ(site.apply("Default : ALL, SELF=full ; red=1 : ALL=full ;"),
              SweepReport::Outcome::up);
    const PortRef uplink{site.gate(7).node, 4};
    const fabric::NodeIndex node = has_hosts ? uplink.node : site.topology.port(uplink).peer.node;
    for (int round = 0; round < 4; ++round) {
      site.network.silence(node);
      site.network.unlink(site.hosts[1 + round]);
      site.clock.run_for(std::chrono::seconds(19));
      EXPECT_EQ(site.network.port_info(site.topology.port(uplink).peer).state(),
                wire::PortState::active);
      site.network.silence(node, false);
      site.clock.run_for(std::chrono::seconds(21));
    }
    EXPECT_EQ(site.host.log.count("keeps going down"), 0U);
  }
}

TEST(PartitionReload, KeysThatAnotherManagerChangedAreReadAgain) {
  TenantFabric site;
  ASSERT_EQ(site.apply("Default : ALL, SELF=full ; red=1 : @2=full ;"), SweepReport::Outcome::up);
  const auto port = site.network.open_port(site.hosts[1]);
  const auto client = mad::SmpClient::open(*port, site.clock).value();
  const auto expect_taken = [](const auto& reply) { EXPECT_TRUE(reply); };
  wire::PKeyTable keys;
  keys.set_entry(0, PKey(0x7FFF));
  keys.set_entry(1, PKey(0x8001));
  client->set(wire::DirectedPath(), 0, keys, expect_taken);
  wire::PortInfo info = neutral(site.network.port_info(site.hosts[1]));
  info.set_master_sm_lid(info.lid());
  client->set(wire::DirectedPath(), 1, info, expect_taken);
  site.clock.run_for(std::chrono::minutes(1));
  EXPECT_EQ(std::ranges::count(site.network.port(site.hosts[1]).p_keys(), PKey(0x8001)), 0);
}

TEST(PartitionReload, AdmitsNobodyWhileAnOldMemberFallsSilentInTheMiddle) {
  TenantFabric site;
  ASSERT_EQ(site.apply("Default : ALL, SELF=full ; red=1 : @2=full ;"), SweepReport::Outcome::up);
  site.network.observe_sets(
      [&](PortRef, const wire::Smp&) { EXPECT_NE(site.send(2, 4, 1), sim::Fate::delivered); });
  site.clock.set_background_delay(std::chrono::milliseconds(500));
  site.host.manager->reload(site.parse("Default : ALL, SELF=full ; red=1 : @4=full ;"));
  site.clock.run_for(std::chrono::milliseconds(250));
  site.network.silence(site.topology.attachment(site.hosts[2]).node);
  site.clock.run_for(std::chrono::minutes(1));
  const auto keys = site.network.port(site.hosts[4]).p_keys();
  EXPECT_EQ(std::ranges::count(keys, PKey(0x8001)), 0);
}

}  // namespace
}  // namespace weft::sm
