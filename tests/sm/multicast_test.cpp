#include <gtest/gtest.h>

#include <set>

#include "support/multicast_fabric.hpp"

namespace weft::sm {
namespace {

using namespace std::chrono_literals;
using fabric::NodeIndex;
using fabric::PortRef;
using MftBlock = wire::MulticastForwardingTable;

Gid site_group(std::uint64_t number) { return {0xFF12'4001'FFFF'0000, Guid(number)}; }

/// Three levels and 16 hosts. It counts the Sets, and looks for a loop after each write to a table.
struct WatchedGroups : test::MulticastFabric {
  explicit WatchedGroups(const sim::NetworkOptions& options = {},
                         const std::string& shape = "fat-tree:radix=4,pods=4")
      : MulticastFabric(shape, options) {
    network.observe_sets([this](PortRef, const wire::Smp& smp) {
      ++sets[smp.attribute_id()];
      if (smp.attribute_id() == MftBlock::kId) {
        EXPECT_EQ(test::find_multicast_loop(network), "");
      }
    });
  }

  void run_hosts(bool ipv6 = false) {
    hosts.start({.ipv6 = ipv6});
    settle();
    ASSERT_TRUE(hosts.summary().is_settled());
    sets.clear();
  }

  /// Group n has every n-th host.
  void add_groups(std::size_t count) {
    for (std::size_t n = 1; n <= count; ++n) {
      for (std::size_t i = n % 2; i < ports.size(); i += n) {
        hosts.at(ports[i]).join(site_group(n), kDefaultPartition);
      }
    }
    settle();
    clock.run_for(1s);
    sets.clear();
  }

  std::map<Gid, Lid> mlids() const {
    std::map<Gid, Lid> all;
    for (const auto& [port, each] : hosts.running()) {
      for (const auto& [mgid, group] : each.groups()) {
        if (group.membership) all[mgid] = group.membership->mlid();
      }
    }
    return all;
  }

  /// Of the broadcast tree, and away from the manager's own leaf.
  PortRef last_uplink() const {
    const NodeIndex leaf = topology.port(ports.back()).peer.node;
    const fabric::MulticastTrees trees = test::trees_in(network);
    return *std::ranges::find_if(trees.at(kFirstMulticastLid), [&](PortRef port) {
      return port.node == leaf && topology.node(topology.port(port).peer.node).is_switch();
    });
  }

  std::string misdelivery() { return test::find_misdelivery(network, hosts); }

  std::vector<PortRef> ports = host_ports();
  std::map<wire::AttributeId, std::size_t> sets;
};

TEST(Multicast, CostsAColdFabricNoSmp) {
  test::ManagedFabric without("fat-tree:radix=4,pods=4");
  without.settle();
  WatchedGroups with;
  with.settle();
  EXPECT_EQ(with.network.statistics().sets_applied, without.network.statistics().sets_applied);
  EXPECT_EQ(with.network.statistics().gets, without.network.statistics().gets);
  for (const NodeIndex node : with.topology.switches()) {
    EXPECT_EQ(with.network.switch_info(node).multicast_fdb_top(), Lid(0xBFFF));
  }
}

TEST(Multicast, ReachesEachMemberOnceAndThenWritesNothing) {
  WatchedGroups site;
  site.run_hosts(true);
  site.add_groups(5);
  EXPECT_EQ(site.misdelivery(), "");
  EXPECT_EQ(test::reached_by(site.network, site.ports[3], kFirstMulticastLid).size(), 15U);
  site.host.manager->sweep_everything();
  site.settle();
  EXPECT_TRUE(site.sets.empty());
}

TEST(Multicast, WritesOneBlockForOneMoreHostOnALeaf) {
  WatchedGroups site({}, "fat-tree:radix=64,leaves=2");
  site.run_hosts();
  site.hosts.at(site.ports[0]).join(site_group(1), kDefaultPartition);
  site.hosts.at(site.ports[62]).join(site_group(1), kDefaultPartition);
  site.settle();
  site.sets.clear();
  site.hosts.at(site.ports[63]).join(site_group(1), kDefaultPartition);
  site.settle();
  EXPECT_EQ(site.sets, (decltype(site.sets){{MftBlock::kId, 1}}));
  EXPECT_EQ(site.misdelivery(), "");
}

TEST(Multicast, MovesTheTopWithTheHighestBlock) {
  WatchedGroups site;
  site.run_hosts();
  const NodeIndex leaf = site.topology.port(site.ports[5]).peer.node;
  const auto top = [&] { return site.network.switch_info(leaf).multicast_fdb_top(); };
  EXPECT_EQ(top(), Lid(0xC01F));
  for (int n = 0; n < 40; ++n) site.hosts.at(site.ports[5]).join(site_group(n), kDefaultPartition);
  site.settle();
  EXPECT_EQ(top(), Lid(0xC03F));

  // The manager writes SwitchInfo too, to clear PortStateChange.
  site.network.unlink(site.ports[4]);
  site.settle();
  EXPECT_EQ(top(), Lid(0xC03F));
  site.hosts.stop();
  site.settle();
  EXPECT_EQ(top(), Lid(0xBFFF));
  EXPECT_TRUE(test::trees_in(site.network).empty());
}

TEST(Multicast, MovesOnlyTheTreesThatACutBroke) {
  WatchedGroups site;
  site.run_hosts();
  site.add_groups(8);
  const PortRef cut = site.last_uplink();
  const fabric::MulticastTrees before = test::trees_in(site.network);
  site.network.unlink(cut);
  site.settle();
  EXPECT_EQ(site.misdelivery(), "");
  const fabric::MulticastTrees after = test::trees_in(site.network);
  std::size_t spared = 0;
  for (const auto& [mlid, ports] : before) {
    if (std::ranges::binary_search(ports, cut)) continue;
    ++spared;
    EXPECT_EQ(after.at(mlid), ports);
  }
  EXPECT_GT(spared, 0U);
}

TEST(Multicast, ProgramsARebootedSwitchAgain) {
  WatchedGroups site;
  site.run_hosts();
  for (const NodeIndex node : site.topology.switches()) {
    site.network.reboot(node);
    site.clock.run_for(15s);
    EXPECT_EQ(site.misdelivery(), "") << site.topology.name(node);
    EXPECT_TRUE(site.hosts.summary().is_settled());
  }
}

TEST(Multicast, RetriesAndReportsASwitchThatRefuses) {
  WatchedGroups site;
  site.run_hosts();
  const NodeIndex leaf = site.last_uplink().node;
  const Guid guid = site.topology.node(leaf).guid;
  const MftBlock before = site.host.groups().forwarding_block(guid, 0, 0);
  site.network.tamper_with(leaf, [](wire::Smp& reply) {
    if (reply.attribute_id() == MftBlock::kId) reply.bytes[5] = 0x1C;
    return true;
  });
  site.add_groups(1);
  EXPECT_EQ(site.host.groups().forwarding_block(guid, 0, 0), before);
  EXPECT_EQ(site.host.log.count("cannot be programmed: refused with status"), 1U);
  // The rest of the fabric does not wait for it.
  const Lid mlid = site.mlids().at(site_group(1));
  EXPECT_GE(test::reached_by(site.network, site.ports[1], mlid).size(), 12U);

  site.network.tamper_with(leaf, {});
  site.settle();
  EXPECT_EQ(site.misdelivery(), "");
  EXPECT_TRUE(site.host.daemon->open_faults().empty());
}

TEST(Multicast, KeepsServingTheHostsOfASilentLeaf) {
  WatchedGroups site;
  site.run_hosts();
  site.network.silence(site.last_uplink().node);
  site.clock.run_for(30s);
  site.hosts.at(site.ports[1]).join(site_group(1), kDefaultPartition);
  site.hosts.at(site.ports[9]).join(site_group(1), kDefaultPartition);
  site.settle();
  EXPECT_EQ(site.misdelivery(), "");
}

TEST(Multicast, FitsTheSolicitedNodeGroupsOfMoreHostsThanEntries) {
  WatchedGroups site({.caps = {.multicast_fdb_cap = 12}});
  site.run_hosts(true);
  EXPECT_EQ(site.mlids().size(), 3U + 16);
  EXPECT_EQ(test::trees_in(site.network).size(), 4U);
  EXPECT_EQ(site.misdelivery(), "");
}

std::map<Gid, fabric::MulticastGroup> by_mgid(const fabric::MulticastGroups& groups) {
  std::map<Gid, fabric::MulticastGroup> found;
  for (const auto& group : groups) {
    if (group->record.mgid()) found[group->record.mgid()] = *group;
  }
  return found;
}

TEST(MulticastRestart, KeepsMembershipsOfHostsThatCannotRejoin) {
  for (const bool has_top : {true, false}) {
    WatchedGroups site({.caps = {.multicast_fdb_top = has_top, .client_reregistration = false}});
    site.run_hosts(true);
    site.add_groups(5);
    const fabric::MulticastGroups before = site.host.groups().snapshot();
    site.host.kill();
    site.settle();
    site.clock.run_for(2 * sa::kRejoinTime);
    EXPECT_EQ(site.sets[MftBlock::kId], 0U);
    EXPECT_EQ(by_mgid(site.host.groups().snapshot()), by_mgid(before));
    EXPECT_EQ(site.misdelivery(), "");
  }
}

TEST(MulticastRestart, WithoutAStoreKeepsTheTreesUntilHostsHaveHadTheirTime) {
  WatchedGroups site({.caps = {.client_reregistration = false}});
  site.run_hosts();
  site.add_groups(5);
  site.hosts.at(site.ports[14]).join(site_group(5), kDefaultPartition, 8);
  site.settle();
  const fabric::MulticastTrees before = test::trees_in(site.network);
  site.host.kill();
  std::erase_if(site.host.store.kinds, [](const auto& kind) { return kind.first != "lid"; });
  site.settle();
  site.hosts.at(site.ports[2]).join(site_group(99), kDefaultPartition);
  site.clock.run_for(sa::kRejoinTime - 1s);

  fabric::MulticastTrees during = test::trees_in(site.network);
  const Lid newcomer = site.mlids().at(site_group(99));
  EXPECT_FALSE(before.contains(newcomer));
  during.erase(newcomer);
  EXPECT_EQ(during, before);
  site.clock.run_for(2s);
  EXPECT_EQ(test::trees_in(site.network).size(), 1U);
}

TEST(MulticastRestart, WithoutAStoreDerivesTheMlidsOfIpoib) {
  WatchedGroups site;
  site.run_hosts();
  const std::map<Gid, Lid> before = site.mlids();
  site.host.kill();
  std::erase_if(site.host.store.kinds, [](const auto& kind) { return kind.first != "lid"; });
  site.settle();
  site.clock.run_for(2 * sa::kRejoinTime);
  EXPECT_EQ(site.mlids(), before);
  EXPECT_EQ(site.sets[MftBlock::kId], 0U);
}

TEST(MulticastRestart, AStandbyTakesOverWithEveryMlidAndWritesNoTable) {
  WatchedGroups site;
  site.host.settings.priority = 5;
  site.run_hosts(true);
  test::ManagerHost second(site.network, site.clock, site.ports[9]);
  second.start();
  site.add_groups(8);
  site.clock.run_for(10s);
  const std::map<Gid, Lid> before = site.mlids();
  site.host.kill();
  site.clock.run_for(3 * sa::kRejoinTime);
  EXPECT_TRUE(second.is_settled());
  EXPECT_TRUE(site.hosts.summary().is_settled());
  EXPECT_EQ(site.mlids(), before);
  EXPECT_EQ(site.sets[MftBlock::kId], 0U);

  // The first manager's store is stale by now: this member must not come back.
  site.hosts.at(site.ports[0]).leave(site_group(2));
  site.clock.run_for(1s);
  second.kill();
  site.settle();
  site.clock.run_for(3 * sa::kRejoinTime);
  EXPECT_EQ(site.misdelivery(), "");
}

TEST(MulticastRestart, AStandbyKeepsEveryMlidUnderTheSaTrustModel) {
  WatchedGroups site;
  site.host.settings.priority = 5;
  site.host.policy = test::policy_of({}, {.restricts_untrusted = true});
  site.run_hosts(true);
  test::ManagerHost second(site.network, site.clock, site.ports[9]);
  second.policy = site.host.policy;
  second.start();
  site.add_groups(8);
  site.clock.run_for(10s);
  const std::map<Gid, Lid> before = site.mlids();
  EXPECT_EQ(site.host.log.count("sa_enhanced_trust_model"), 0U);
  site.host.kill();
  site.clock.run_for(3 * sa::kRejoinTime);
  EXPECT_EQ(site.mlids(), before);
}

TEST(MulticastRestart, ReportsAFullDiskOnceAndStoresWhenThereIsRoom) {
  WatchedGroups site;
  site.run_hosts();
  site.host.store.full = true;
  site.add_groups(3);
  site.clock.run_for(1min);
  EXPECT_EQ(site.host.log.count("Changes are not stored yet"), 1U);
  EXPECT_EQ(site.misdelivery(), "");
  site.host.store.full = false;
  site.clock.run_for(11s);
  std::size_t members = 0;
  for (const auto& [mgid, group] : by_mgid(site.host.groups().snapshot())) {
    EXPECT_EQ(site.host.store.kinds.at("group").at({mgid.prefix, mgid.guid.value}),
              state::value_of(group.record));
    members += group.members.size();
  }
  EXPECT_EQ(site.host.store.kinds.at("member").size(), members);
}

TEST(MulticastRestart, ANewGroupIsTwoRecordsAndOneThatCannotBeReadIsKept) {
  WatchedGroups site;
  site.host.store.kinds["group"][{1, 2}] = "cut short";
  site.run_hosts();
  site.add_groups(3);
  site.clock.run_for(1s);
  const std::size_t before = site.host.store.records_written;
  site.hosts.at(site.ports[14]).join(site_group(99), kDefaultPartition);
  site.clock.run_for(1s);
  EXPECT_EQ(site.host.store.records_written, before + 2);
  EXPECT_EQ(site.host.log.count("1 record of the kind \"group\" that cannot be read"), 1U);
  EXPECT_EQ(site.host.store.kinds.at("group").at({1, 2}), "cut short");
}

TEST(Multicast, TwoThousandIpv6HostsJoinOnSwitchesOf1024Entries) {
  test::MulticastFabric site("fat-tree:radix=64,leaves=64", {.caps = {.multicast_fdb_cap = 1024}});
  site.hosts.start({.ipv6 = true});
  site.settle();
  EXPECT_TRUE(site.hosts.summary().is_settled());
  EXPECT_EQ(site.host.groups().snapshot().size(), 3U + 2048);
  EXPECT_EQ(
      test::reached_by(site.network, site.host_ports()[9], Lid(0xC000), kDefaultPartition).size(),
      2047U);
}

}  // namespace
}  // namespace weft::sm
