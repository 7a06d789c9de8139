// Random fabrics, managers and faults, in virtual time. To run other seeds, or replay one:
//
//   WEFT_FIRST_SEED=0 WEFT_SEEDS=10000 build/tests/whole_tests
//
// WEFT_TRACE=1 adds every write, and the state of the switches, to the story of a failure.
// WEFT_HARSH=1 draws more often the faults that combine worst, and only small fabrics.
// Odd seeds give the devices short queues and the habits of real ones. WEFT_ROUGH=1 does so for all
// seeds, and WEFT_ROUGH=0 for none. Managers share a journal, but for every seventh seed or with
// WEFT_JOURNAL=0. Two seeds in four have virtual ports, and with WEFT_GUESTS=1 all do.

#include <gtest/gtest.h>

#include "support/loop_finder.hpp"
#include "support/soundness.hpp"
#include "whole/environment.hpp"
#include "whole/guests.hpp"
#include "whole/harm_judge.hpp"
#include "whole/key_judge.hpp"
#include "whole/mischief.hpp"
#include "whole/trace.hpp"
#include "whole/truth_judge.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::PortRef;

constexpr int kFaultsPerRun = 14;
constexpr Duration kLongestBoot = 15min;
constexpr Duration kLightSweepAndMore = 10'300ms;

class Trial {
 public:
  Trial(std::uint64_t seed, bool is_harsh, bool is_rough = false, bool shares_journal = false,
        bool has_guests = false)
      : world_(seed, is_harsh, is_rough, shares_journal, has_guests) {
    world_.network.observe_sets(
        [this](PortRef entry, const wire::Smp& request) { judge_write(entry, request); });
    world_.before_running = [this] {
      harm_.note_disturbances();
      keys_.note_links_down();
    };
    world_.after_running = [this] {
      harm_.remember_links();
      judge_lagging_ports();
    };
    world_.before_policy_lapses = [this] { judge_lagging_ports(); };
  }

  /// What went wrong first, with the story of the run; or nothing.
  std::string play() {
    for (ManagerHost& host : world_.managers) {
      host.start();
      pause();
    }
    demand_convergence();
    // Time for the standbys to learn the LIDs.
    world_.run_for(25s);
    lids_ = lids_in(world_.network);
    if (world_.complaint.empty() && world_.random.chance(0.3)) leave_standbys_behind();
    if (world_.complaint.empty() && world_.is_rough && world_.random.chance(0.15))
      follow_adaptive_manager();
    const std::size_t first_lines = note_witness();
    for (int count = 0; count < kFaultsPerRun && world_.complaint.empty(); ++count) {
      make_mischief(world_);
      pause();
      while (world_.shares_journal && world_.operators_random.chance(0.3)) {
        change_tenants(world_);
        pause(world_.operators_random);
      }
      while (!world_.hypervisors.empty() && world_.guests_random.chance(0.45)) {
        upset_a_guest(world_);
        pause(world_.guests_random);
      }
    }
    end_losses(world_);
    demand_warning(first_lines, 3min);
    demand_warning(first_lines, kLongestBoot + 3min);
    heal(world_);
    if (world_.shares_journal) judge_orders();
    demand("no convergence", 10min, [this] {
      reload_if_asked();
      return what_is_amiss();
    });
    demand_health();
    if (world_.shares_journal && world_.managers.size() > 1) lose_the_master();
    judge_logs();
    return world_.complaint.empty() ? "" : world_.story() + world_.complaint;
  }

 private:
  /// A rough port may become Active well after the last write to it.
  void judge_lagging_ports() {
    for (fabric::NodeIndex node = 0; world_.is_rough && node < world_.real_nodes(); ++node) {
      if (!world_.topology.node(node).is_switch()) keys_.judge({node, 1});
    }
  }

  /// From microseconds, which land the next fault inside a sweep, to several light sweeps.
  void pause(Random& random) {
    const std::uint64_t longest = std::uint64_t{1} << random.between(6, 25);
    world_.run_for(std::chrono::microseconds(random.below(longest)));
  }
  void pause() { pause(world_.random); }

  /// Nothing if there is one master, and every other manager that runs has its decisions.
  std::string find_disunity() {
    const std::vector<ManagerHost*> masters = world_.masters();
    if (masters.size() != 1) return count_of(masters.size(), "master");
    const auto decisions = [](const ManagerHost& host) {
      return host.daemon->mandate().orders()->decisions.shelves();
    };
    for (const ManagerHost& host : world_.managers) {
      if (host.daemon && !list_changes(decisions(host), decisions(*masters[0])).empty())
        return world_.topology.name(host.place) + " has other decisions than the master";
    }
    return masters[0]->is_settled() ? "" : "the master is still sweeping";
  }

  void demand_orders_kept() {
    demand("lost", 10min, [this] {
      reload_if_asked();
      std::string wrong = find_disunity();
      if (wrong.empty()) wrong = world_.orders.find_loss(*world_.masters()[0]);
      return wrong.empty() ? world_.orders.find_unenforced(*world_.masters()[0]) : wrong;
    });
  }

  void judge_orders() {
    demand_orders_kept();
    if (world_.complaint.empty()) world_.orders.undo_all(*world_.masters()[0]);
  }

  /// It dies for good, at the very moment of an acknowledgement or in the middle of a change.
  void lose_the_master() {
    if (!world_.complaint.empty() || world_.masters().size() != 1) return;
    ManagerHost& master = *world_.masters()[0];
    for (int count = 0; count < 3; ++count) change_tenants(world_);
    const bool waits = world_.operators_random.chance(0.5);
    world_.run_until([&] { return !world_.orders.is_waiting(); },
                     waits ? Duration(10s) : 1us * world_.operators_random.below(100'000));
    world_.note("lose the manager on " + world_.topology.name(master.place));
    master.kill();
    demand_orders_kept();
  }

  /// The operator changes the master's files alone, perhaps while some hosts are off.
  void leave_standbys_behind() {
    world_.note("reload the master alone");

    std::vector<fabric::NodeIndex> off;
    for (const PortRef port : world_.topology.endports()) {
      const auto is_here = [&](const ManagerHost& host) { return host.place.node == port.node; };
      if (port.number != 1 || world_.is_impostor(port.node) ||
          std::ranges::any_of(world_.managers, is_here) || !world_.random.chance(0.2))
        continue;
      world_.note("power off " + world_.topology.name(port.node));
      world_.network.power_off(off.emplace_back(port.node));
    }
    world_.tenants.revise();
    world_.deploy_policy(world_.masters());
    if (off.empty()) return demand_convergence();
    world_.run_for(kLightSweepAndMore);
  }

  /// NVIDIA's manager has run the fabric in between, and has left it routing adaptively.
  void follow_adaptive_manager() {
    const sim::AdaptiveSetup setup{static_cast<sim::OnLftWrite>(world_.random.below(3)),
                                   world_.random.chance(0.3)};
    world_.note(fmt::format("route adaptively: {}, {}", static_cast<int>(setup.on_lft_write),
                            setup.only_fast_recovery));
    for (ManagerHost& host : world_.managers) host.kill();
    world_.run_for(5s);
    world_.network.route_adaptively(setup);
    for (ManagerHost& host : world_.managers) host.start();
    pause();
  }

  /// The groups of another manager may hold loops of their own.
  bool routes_adaptively() const {
    return std::ranges::any_of(world_.topology.switches(), [this](fabric::NodeIndex node) {
      return world_.network.device(node).uses_groups();
    });
  }

  /// The operator does what status asks for, where the policy has changed. So it does where a
  /// manager that was away cannot tell a cable that was moved from a host that changed its tenant.
  void reload_if_asked() {
    const auto asks = [](const ManagerHost& host) {
      return host.daemon && std::ranges::any_of(host.daemon->open_faults(), [](const Fault& fault) {
               return fault.topic == Fault::Topic::takeover || fault.topic == Fault::Topic::files;
             });
    };
    const auto was_misled = [](const ManagerHost& host) {
      return host.log.count("If only cables were moved") != 0;
    };
    const bool is_called_for = world_.tenants.latest() != 0 ||
                               (world_.shares_journal && !world_.orders.is_empty()) ||
                               (std::ranges::any_of(world_.managers, was_misled) &&
                                world_.story().find(" move ") != std::string::npos);
    if (is_called_for && std::ranges::any_of(world_.managers, asks))
      world_.deploy_policy(world_.all_managers());
  }

  void judge_write(PortRef entry, const wire::Smp& request) {
    const wire::AttributeId attribute = request.attribute_id();
    if (world_.is_traced) world_.note(describe_write(world_.network, entry, request));
    const bool is_port_info = attribute == wire::PortInfo::kId;
    const bool moves_routes = attribute == wire::LinearForwardingTable::kId ||
                              attribute == wire::SwitchInfo::kId || attribute == wire::ArInfo::kId;
    const bool activates = is_port_info && wire::decode<wire::PortInfo>(request.data()).state() ==
                                               wire::PortState::active;
    const auto is_running_trunk = [](const sim::DevicePort& port) {
      return port.peer && port.device->is_switch() && port.peer->device->is_switch() &&
             port.info.state() == wire::PortState::active;
    };
    const bool was_content = world_.complaint.empty();
    if (std::ranges::any_of(world_.network.device(entry.node).ports, is_running_trunk) &&
        !routes_adaptively()) {
      if (activates || moves_routes || attribute == wire::SlToVlTable::kId) {
        if (const std::string loop = LoopFinder(world_.network).find(); !loop.empty())
          world_.complain("a loop: " + loop);
      }
      if (activates || moves_routes || attribute == wire::MulticastForwardingTable::kId) {
        world_.complain(find_multicast_loop(world_.network));
      }
    }
    if (is_port_info || moves_routes) harm_.judge_write();
    if (is_port_info || attribute == wire::PKeyTable::kId ||
        attribute >= wire::VirtualizationInfo::kId)
      keys_.judge(entry);
    if (was_content && !world_.complaint.empty()) {
      world_.complaint +=
          fmt::format("; after a write of {:#x}, modifier {:#x}, to {}", attribute,
                      request.attribute_modifier(), world_.topology.name(entry.node));
    }
  }

  std::string what_is_amiss() {
    const std::vector<ManagerHost*> masters = world_.masters();
    if (masters.size() != 1) return count_of(masters.size(), "master");
    if (masters[0]->manager->is_sweeping()) return "the master is still sweeping";
    if (const auto up = is_up(world_.network, masters[0]->place); !up) return up.message();
    if (routes_adaptively()) return "a switch still routes adaptively";
    for (const auto& [port, lid] : lids_) {
      if (world_.is_impostor(port.node) || world_.is_replaced(port.node) ||
          world_.network.port_info(port).lid() == lid)
        continue;
      return fmt::format("{} has lost LID {}", world_.topology.name(port), lid);
    }
    const std::string wrong = find_malfunction(world_, *masters[0]);
    return wrong.empty() ? find_misdelivery(world_.network, world_.hosts, false) : wrong;
  }

  /// `find` must come up empty twice, a light sweep apart.
  void demand(std::string_view what, Duration within, const std::function<std::string()>& find) {
    std::string amiss;
    int sound_in_a_row = 0;
    for (const TimePoint end = world_.clock.now() + within;
         sound_in_a_row < 2 && world_.complaint.empty();) {
      if (world_.clock.now() > end) return world_.complain(fmt::format("{}: {}", what, amiss));
      world_.run_for(kLightSweepAndMore);
      const std::string found = find();
      sound_in_a_row = found.empty() ? sound_in_a_row + 1 : 0;
      if (!found.empty()) amiss = found;
    }
  }

  void demand_convergence() {
    demand("no convergence", 10min, [this] { return what_is_amiss(); });
  }

  /// Returns the length of the present master's log.
  std::size_t note_witness() {
    const std::vector<ManagerHost*> masters = world_.masters();
    witness_ = masters.empty() ? nullptr : masters.front();
    return witness_ != nullptr ? witness_->log.lines.size() : 0;
  }

  void demand_warning(std::size_t first_lines, Duration within) {
    demand("untruth, called healthy", within, [&]() -> std::string {
      for (const ManagerHost* master : world_.masters()) {
        if (!master->daemon->console().board().view()->is_healthy()) continue;
        const bool has_seen_all =
            master == witness_ &&
            std::ranges::count(std::span(master->log.lines).subspan(first_lines),
                               "This manager is master.") == 0;
        if (std::string trouble =
                find_trouble(world_, *master, has_seen_all, within > kLongestBoot);
            !trouble.empty())
          return trouble;
      }
      return {};
    });
  }

  /// The operator has the manager forget cables that were moved, and the rest lapses.
  void demand_health() {
    world_.forget_what_is_down();
    demand("untruth, called unhealthy", 1h, [this]() -> std::string {
      reload_if_asked();
      for (const ManagerHost& host : world_.managers) {
        if (std::string warning = find_warning(world_, host); !warning.empty()) return warning;
      }
      return {};
    });
  }

  void judge_logs() {
    const bool was_duplicated = world_.story().find(" duplicate ") != std::string::npos;
    for (const ManagerHost& host : world_.managers) {
      if (!was_duplicated && host.log.count("Duplicate GUID") != 0)
        world_.complain("a false duplicate GUID");
      if (host.log.count("This is a bug in weft") != 0)
        world_.complain("the verifier has rejected routes");
    }
  }

  World world_;
  HarmJudge harm_{world_};
  KeyJudge keys_{world_};
  std::map<PortRef, Lid> lids_;
  const ManagerHost* witness_ = nullptr;
};

TEST(WholeSystem, NeverHarmsWidensOrLiesAndAlwaysRecovers) {
  const std::uint64_t first = from_environment("WEFT_FIRST_SEED", 0);
  const std::uint64_t count = from_environment("WEFT_SEEDS", 150);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string failure = Trial(seed, from_environment("WEFT_HARSH", 0) != 0,
                                      from_environment("WEFT_ROUGH", seed % 2) != 0,
                                      from_environment("WEFT_JOURNAL", seed % 7) != 0,
                                      from_environment("WEFT_GUESTS", seed / 2 % 2) != 0)
                                    .play();
    EXPECT_TRUE(failure.empty()) << failure << "\nReplay with WEFT_FIRST_SEED=" << seed
                                 << " WEFT_SEEDS=1";
  }
}

// Each of these found a fault that few seeds meet. A change to what is drawn gives
// them other stories.
TEST(WholeSystem, StillPassesItsRarestCases) {
  const std::map<std::uint64_t, std::string_view> cases{
      {10012755, "multicast from a hidden switch, beside routes on lanes"},
      {11003442, "a drain while a silent switch is left out"},
      {11004036, "a route from one hidden switch to another"},
      {11012074, "a reset between a survey and its writes"},
      {12107141, "two neighbours that answer again"},
      {13003499, "a takeover from a survey that caught a lone host down"},
      {13013964, "a host that is kept in its old tenant, and down when two islands join"},
      {13017724, "a reload beside a silent host that has a twin"},
      {13020036, "a reload beside a silent switch that has a twin"},
      {13024192, "a twin on what is taken for a drained cable"},
      {14005414, "a twin of the master's port, while that port's link flaps"},
      {15017184, "a host that moved to a switch which then falls silent"},
      {16012577, "MFT entries from a master that had missed a power cut"},
      {17005773, "an Armed end of a trunk that traffic activates after the survey"},
      {17009996, "a route that is mended over entries which are about to be cleared"},
      {30021551, "a running switch that returns in place of a twin which was set up once"},
      {37001792, "a silent leaf with two multicast branches that goes out of sight"},
      {38013384, "a silent host on a cable that is remembered to lead to a silent switch"},
      {39040297, "a switch that is unplugged while its twin is cabled elsewhere"},
      {42046783, "two masters whose polls fail on the flapping cable that joins them"},
      {42033391, "a quiet time that ends within a sweep"},
      {42010996, "a trunk that loses all SMPs, beside a silent switch at a restart"}};
  for (const auto& [seed, story] : cases) EXPECT_EQ(Trial(seed, false).play(), "") << story;
}

TEST(WholeSystem, StillPassesItsRarestRoughCases) {
  const std::map<std::uint64_t, std::string_view> cases{
      {34019864, "a silent host that missed a reload, and a sweep that halts before it is cut off"},
      {35004404, "a switch that reboots after the survey has read its neighbour"},
      {36007797, "a master that activates a host and stops, within a candidate's survey"},
      {40004230, "a hidden switch with one cable that the ledger has never seen"},
      {40009241, "a hidden switch that passes a tree on, by a cable that the ledger lacks"},
      {40005071, "a standby with old files whose own host is down at the takeover"},
      {43000191, "a handover along a path whose cable has been moved"},
      {31000703, "a standby's answer behind its own poll, in a queue of one"},
      {31001575, "a handover that is sent again, since its answer was dropped"},
      {31007159, "two islands that have each given one LID to a new port"},
      {31022921, "a master on a switch that is reset while its links take long to train"},
      {32004253, "a manager that starts while the trunks around it are training"},
      {32021287, "a host whose probes a queue of one drops behind those of a silent host"},
      {32039319, "a candidate that takes a twin for the host of another candidate"},
      {33004927, "a probe that is dropped by the busy switch of another master"},
      {34008978, "a switch that is Armed in a survey, and that traffic activates"}};
  for (const auto& [seed, story] : cases) EXPECT_EQ(Trial(seed, false, true).play(), "") << story;
}

TEST(WholeSystem, StillPassesItsRarestHarshCases) {
  const std::map<std::uint64_t, std::string_view> cases{
      {214148, "a standby that hears two masters with different partitions"},
      {227979, "an idle port that still holds the LID of a hidden one"},
      {234486, "a switch that falls silent with one end of its trunk Active"},
      {243194, "a host whose silence shows only at its switch's port"},
      {275076, "a frozen switch that leads into a hidden region with two borders"},
      {41009266, "a hidden leaf that routes from hosts pass through"}};
  for (const auto& [seed, story] : cases) EXPECT_EQ(Trial(seed, true).play(), "") << story;
}

TEST(WholeSystem, StillPassesItsRarestCasesWithAJournal) {
  const std::map<std::uint64_t, std::string_view> cases{
      {44003493, "a cut whose links lag, and go down during the next sweep"},
      {47004421, "files that are put back on all managers, as the master loses the fabric"},
      {47022734, "files that are put back on a stopped manager, which then starts alone"},
      {46008166, "a standby that starts between a poll and a write to its port"},
      {48044330, "two masters with the default key meet, and one has yet to notice"},
      {48049514, "a removal from the other side of a split, as an add is acknowledged"},
      {49022842, "a hidden switch passes multicast on, which only the last master knew"},
      {49080728, "a change of tenants during a takeover, and another for a host that is silent"},
      {49127117, "a host that turns Active late, and a handover in the middle of a reload"},
      {49133495, "a standby that reloads while the master has yet to enforce the same files"},
      {49134592, "two reloads in a row, of which the master puts only the first in force"},
      {49140220, "a trunk that another master activates while the first plan is prepared"}};
  for (const auto& [seed, story] : cases)
    EXPECT_EQ(Trial(seed, false, seed % 2 != 0, true).play(), "") << story;
}

TEST(WholeSystem, StillPassesItsRarestCasesWithVirtualPorts) {
  const std::map<std::uint64_t, std::string_view> cases{
      {126, "a GUID that has moved since a standby read its host"},
      {899, "a host that returns with a virtual port which has missed a reload"},
      {49152544, "a running port that was refused its GUID, and then gets it"},
      {49152587, "keys that are held back for a virtual port, which catches up during a sweep"},
      {49154918, "a hidden LID that the journal has at a host in sight"},
      {49155113, "a switch that falls silent while a virtual LID's route is written"},
      {49155897, "a function that is reset while a standby reads it"},
      {49157998, "a hidden virtual port that the journal lacks, and that must lose a key"},
      {49159394, "a holder that goes down as its running twin comes into sight"},
      {49161815, "a drained switch that lacks a cable, and is replaced"},
      {49164470, "a virtual port that loses and regains a partition while it cannot be reached"},
      {49179051, "a reload while the virtual ports of a host have yet to be read"},
      {49180127, "a silent host's former GUID that another master has activated elsewhere"},
      {49194319, "a host that has yet to be read, whose guest's GUID has been met elsewhere"}};
  for (const auto& [seed, story] : cases)
    EXPECT_EQ(Trial(seed, false, seed % 2 != 0, seed % 7 != 0, true).play(), "") << story;
}

}  // namespace
}  // namespace weft::test
