// Random fabrics, managers and faults, in virtual time. To run other seeds, or replay one:
//
//   WEFT_FIRST_SEED=0 WEFT_SEEDS=10000 build/tests/whole_tests

#include <gtest/gtest.h>

#include "support/loop_finder.hpp"
#include "support/soundness.hpp"
#include "whole/environment.hpp"
#include "whole/mischief.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::PortRef;

constexpr int kFaultsPerRun = 14;

/// Whether the switch in front of a host lets a key through.
bool passes_gate(const sim::DevicePort& host, PKey key) {
  const sim::DevicePort& gate = *host.peer;
  const bool enforces =
      gate.info.partition_enforcement_inbound() && gate.info.partition_enforcement_outbound();
  return !enforces || std::ranges::count(gate.p_keys(), partition_of(key), partition_of) != 0;
}

bool could_talk(const sim::DevicePort& a, const sim::DevicePort& b) {
  return std::ranges::any_of(a.p_keys(), [&](PKey key) {
    return b.p_key_admitting(key) && passes_gate(a, key) && passes_gate(b, key);
  });
}

/// Two running hosts that hold matching keys, though neither policy lets them talk.
std::string find_breach(const World& world) {
  std::vector<const sim::DevicePort*> hosts;
  for (const PortRef ref : world.topology.endports()) {
    const sim::DevicePort& port = world.network.port(ref);
    const bool is_tenant = ref.number != 0 && !world.hosts_a_manager(ref.node) &&
                           std::ranges::count(world.impostors, ref.node) == 0;
    if (is_tenant && port.info.state() == wire::PortState::active) hosts.push_back(&port);
  }
  for (const sim::DevicePort* a : hosts) {
    for (const sim::DevicePort* b : hosts) {
      const auto together = [&](std::size_t policy) {
        return World::tenant_of(a->guid, policy) == World::tenant_of(b->guid, policy);
      };
      if (!together(0) && !together(1) && could_talk(*a, *b) &&
          endports_joined_to(active_topology(world.network), a->ref()).contains(b->ref())) {
        return fmt::format("{} can talk to {}", world.topology.name(a->ref()),
                           world.topology.name(b->ref()));
      }
    }
  }
  return {};
}

class Trial {
 public:
  explicit Trial(std::uint64_t seed) : world_(seed) {
    world_.network.observe_sets(
        [this](PortRef entry, const wire::Smp& request) { check_write(entry, request); });
  }

  /// What went wrong first, with the story of the run; or nothing.
  std::string play() {
    for (ManagerHost& station : world_.managers) {
      station.start();
      pause();
    }
    demand_convergence();
    // Time for the standbys to learn the LIDs.
    world_.clock.run_for(25s);
    lids_ = lids_in(world_.network);
    for (int count = 0; count < kFaultsPerRun && complaint_.empty(); ++count) {
      make_mischief(world_);
      pause();
    }
    heal(world_);
    demand_convergence();
    const bool was_duplicated = world_.story().find(" duplicate ") != std::string::npos;
    for (const ManagerHost& host : world_.managers) {
      if (!was_duplicated && host.log.count("Duplicate GUID") != 0)
        complain("a false duplicate GUID");
    }
    return complaint_.empty() ? "" : world_.story() + complaint_;
  }

 private:
  /// From microseconds, which land the next fault inside a sweep, to several light sweeps.
  void pause() {
    const std::uint64_t longest = std::uint64_t{1} << world_.random.between(6, 25);
    world_.clock.run_until([this] { return !complaint_.empty(); },
                           std::chrono::microseconds(world_.random.below(longest)));
  }

  void complain(const std::string& what) {
    if (!complaint_.empty() || what.empty()) return;
    complaint_ = what;
    world_.note("THE FIRST COMPLAINT");
  }

  void check_write(PortRef entry, const wire::Smp& request) {
    const wire::AttributeId attribute = request.attribute_id();
    const bool activates =
        attribute == wire::PortInfo::kId &&
        wire::decode<wire::PortInfo>(request.data()).state() == wire::PortState::active;
    const bool at_switch = world_.topology.node(entry.node).is_switch();
    if (at_switch && (activates || attribute == wire::LinearForwardingTable::kId ||
                      attribute == wire::SwitchInfo::kId)) {
      const std::string loop = LoopFinder(world_.network).find();
      if (!loop.empty())
        complain(fmt::format("a write of {:#x} to {} made a loop: {}", attribute,
                             world_.topology.name(entry.node), loop));
    }
    if (attribute == wire::MulticastForwardingTable::kId)
      complain(find_multicast_loop(world_.network));
    if (activates || attribute == wire::PKeyTable::kId) complain(find_breach(world_));
  }

  std::string what_is_amiss() {
    const std::vector<ManagerHost*> masters = world_.masters();
    if (masters.size() != 1) return count_of(masters.size(), "master");
    if (masters[0]->manager->is_sweeping()) return "the master is still sweeping";
    if (const auto up = is_up(world_.network, masters[0]->place); !up) return up.message();
    for (const auto& [port, lid] : lids_) {
      if (std::ranges::count(world_.impostors, port.node) != 0 ||
          world_.network.port_info(port).lid() == lid)
        continue;
      return fmt::format("{} has lost LID {}", world_.topology.name(port), lid);
    }
    for (const auto& [port, host] : world_.hosts.running()) {
      const auto group =
          host.groups().find(policy::broadcast_mgid(world_.partition_of_tenant(port)));
      if (group == host.groups().end() || !group->second.membership) {
        return fmt::format("{} has not joined its tenant's group", world_.topology.name(port));
      }
    }
    return find_misdelivery(world_.network, world_.hosts, false);
  }

  /// It must hold twice, a light sweep apart.
  void demand_convergence() {
    std::string amiss;
    int sound_in_a_row = 0;
    for (int step = 0; step < 60 && sound_in_a_row < 2 && complaint_.empty(); ++step) {
      world_.clock.run_for(10'300ms);
      amiss = what_is_amiss();
      sound_in_a_row = amiss.empty() ? sound_in_a_row + 1 : 0;
    }
    if (sound_in_a_row < 2) complain("no convergence in ten minutes: " + amiss);
  }

  World world_;
  std::map<PortRef, Lid> lids_;
  std::string complaint_;
};

TEST(WholeSystem, NeverLoopsOrLeaksAndAlwaysRecovers) {
  const std::uint64_t first = from_environment("WEFT_FIRST_SEED", 0);
  const std::uint64_t count = from_environment("WEFT_SEEDS", 100);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string failure = Trial(seed).play();
    EXPECT_TRUE(failure.empty()) << failure << "\nReplay with WEFT_FIRST_SEED=" << seed
                                 << " WEFT_SEEDS=1";
  }
}

}  // namespace
}  // namespace weft::test
