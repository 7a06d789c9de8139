#include <gtest/gtest.h>

#include <cstdlib>

#include "support/multicast_fabric.hpp"
#include "support/random_fabric.hpp"

namespace weft::sm {
namespace {

using namespace std::chrono_literals;

/// Joins, leaves and faults at random, with two managers.
class MulticastTrial : private test::MulticastFabric {
 public:
  explicit MulticastTrial(std::uint64_t seed)
      : MulticastFabric(fast_fabric(seed),
                        {.seed = seed, .caps = {.multicast_fdb_top = seed % 4 != 0}}),
        random_(seed) {
    clock.set_background_delay(std::chrono::microseconds(random_.below(3000)));
    network.observe_sets([this](fabric::PortRef, const wire::Smp& smp) {
      const bool matters =
          smp.attribute_id() == wire::MulticastForwardingTable::kId ||
          smp.attribute_id() == wire::LinearForwardingTable::kId ||
          (smp.attribute_id() == wire::PortInfo::kId &&
           wire::decode<wire::PortInfo>(smp.data()).state() == wire::PortState::active);
      if (matters && loop_.empty()) loop_ = test::find_multicast_loop(network);
    });
  }

  void run() {
    hosts.start({.ipv6 = random_.chance(0.5)});
    settle();
    second_.start();
    for (int step = 0; step < 25; ++step) {
      random_.chance(0.4) ? change_a_group() : cause_a_fault();
      // From microseconds, in the middle of a round, to the time that a takeover needs.
      clock.run_for(std::chrono::microseconds(std::uint64_t{1} << random_.between(4, 22)));
    }
    heal();
    clock.run_for(4min);
    EXPECT_EQ(loop_, "");
    EXPECT_TRUE(hosts.summary().is_settled());
    EXPECT_EQ(test::find_misdelivery(network, hosts, false), "");
    test::ManagerHost& master = host.is_master() ? host : second_;
    ASSERT_TRUE(master.is_settled());
    expect_no_strays(master);
    if (!testing::Test::HasFailure()) return;
    for (const auto* lines : {&host.log.lines, &second_.log.lines}) {
      for (const std::string& line : *lines) std::puts(line.c_str());
      std::puts("");
    }
  }

 private:
  /// Every link can carry the broadcast group.
  static fabric::Topology fast_fabric(std::uint64_t seed) {
    if (seed % 5 == 0) return fabric::load_fabric("fat-tree:radix=4,pods=3").value();
    fabric::TopologyBuilder builder(test::random_fabric(seed, 10));
    for (fabric::NodeIndex node = 0; node < builder.draft().nodes().size(); ++node) {
      for (PortNumber number = 1; number <= builder.draft().node(node).port_count; ++number) {
        builder.port({node, number}).rate = {};
      }
    }
    return std::move(builder).build();
  }

  /// By the SA's account, as a leave can be lost.
  void expect_no_strays(test::ManagerHost& master) {
    const fabric::Topology now = network.topology();
    std::set<std::pair<Lid, Guid>> members;
    for (const auto& group : master.groups().snapshot()) {
      for (const fabric::GroupMember& member : group->members) {
        if (member.receives()) members.emplace(group->record.mlid(), member.port);
      }
    }
    for (const auto& [mlid, ports] : test::trees_in(network)) {
      for (const fabric::PortRef port : ports) {
        const fabric::PortRef far = now.port(port).peer;
        ASSERT_TRUE(far);
        EXPECT_TRUE(topology.node(far.node).is_switch() ||
                    members.contains({mlid, topology.port(far).guid}));
      }
    }
  }

  template <class Range>
  auto any_of(const Range& range) {
    return range[random_.below(range.size())];
  }

  void change_a_group() {
    const Gid mgid{0xFF12'4001'FFFF'0000, Guid(random_.below(4))};
    for (const fabric::PortRef port : host_ports()) {
      if (!random_.chance(0.4)) continue;
      // A host holds one join state in each group.
      const std::uint8_t state = (port.node + mgid.guid.value) % 4 == 0 ? 8 : 1;
      if (!random_.chance(0.7)) {
        hosts.at(port).leave(mgid);
        left_[{port, mgid}] = clock.now();
      } else if (clock.now() - left_[{port, mgid}] > 15s) {
        // Like the kernel, not while a leave may still be repeated.
        hosts.at(port).join(mgid, kDefaultPartition, state);
      }
    }
  }

  void cause_a_fault() {
    const fabric::NodeIndex node = any_of(topology.switches());
    const fabric::PortRef port{
        node, static_cast<PortNumber>(random_.between(1, topology.node(node).port_count))};
    test::ManagerHost& manager = random_.chance(0.5) ? host : second_;
    switch (random_.below(11)) {
      case 0:
      case 1: return network.unlink(port);
      case 2: return network.relink(node);
      case 3: return network.reboot(node);
      case 4: return network.reboot(any_of(host_ports()).node);
      case 5: return network.silence(node, random_.chance(0.5));
      case 6:
        return network.impair(
            {.loss = random_.chance(0.5) ? 0.1 : 0, .duplication = random_.chance(0.5) ? 0.1 : 0});
      case 7: return network.unlink(node);
      case 8: return swap_cables(port);
      default: return manager.manager ? manager.kill() : manager.start();
    }
  }

  /// With the next port of the same switch, so that the fabric stays connected.
  void swap_cables(fabric::PortRef a) {
    const fabric::PortRef b{
        a.node, static_cast<PortNumber>(a.number % topology.node(a.node).port_count + 1)};
    const fabric::Topology now = network.topology();
    const fabric::PortRef far_a = now.port(a).peer;
    const fabric::PortRef far_b = now.port(b).peer;
    if (!far_a || !far_b || far_a == b) return;
    network.unlink(a);
    network.unlink(b);
    network.link(a, far_b);
    network.link(b, far_a);
  }

  void heal() {
    network.impair({});
    for (const fabric::NodeIndex node : topology.switches()) {
      network.silence(node, false);
      network.relink(node);
    }
    if (!host.manager) host.start();
  }

  Random random_;
  std::string loop_;
  std::map<std::pair<fabric::PortRef, Gid>, TimePoint> left_;
  test::ManagerHost second_{network, clock, host_ports().back()};
};

// WEFT_SEEDS=FIRST-LAST runs others.
TEST(MulticastFaults, NeverLoopAndAlwaysRecover) {
  std::uint64_t first = 1;
  std::uint64_t last = 50;
  if (const char* seeds = std::getenv("WEFT_SEEDS")) {
    const std::string_view range = seeds;
    first = parse_number(range.substr(0, range.find('-'))).value();
    last = parse_number(range.substr(range.find('-') + 1)).value();
  }
  for (std::uint64_t seed = first; seed <= last && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("WEFT_SEEDS={}", seed));
    MulticastTrial(seed).run();
  }
}

}  // namespace
}  // namespace weft::sm
