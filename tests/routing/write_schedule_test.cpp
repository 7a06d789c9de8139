#include "weft/routing/write_schedule.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

#include "routing/fabrics.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/lanes/router.hpp"

namespace weft::test {
namespace {

using fabric::ForwardingTables;
using routing::BlockWrite;
using routing::reroute;
using routing::route;
using routing::Routes;
using routing::schedule_writes;
using routing::WriteSchedule;

/// Stricter than the verifier, which leaves out routes that do not arrive: their packets hold
/// buffers too. A forwarding loop is such a cycle as well.
bool entries_form_a_cycle(const Topology& topology, const ForwardingTables& tables,
                          const std::vector<Lid>& lids, const fabric::LaneMap& lanes,
                          const std::vector<PortRef>& multicast_trunks) {
  const auto exit_of = [&](NodeIndex node, Lid lid) {
    const PortRef exit{node, tables.output_port(topology.node(node).switch_index, lid)};
    if (exit.number > topology.node(node).port_count) return PortRef{};
    const PortRef peer = topology.port(exit).peer;
    return peer && topology.node(peer.node).is_switch() ? exit : PortRef{};
  };
  const unsigned lane_count = lanes.lanes_used();
  const auto buffer = [&](PortNumber input, PortRef exit) {
    const fabric::SwitchIndex index = topology.node(exit.node).switch_index;
    return topology.index_of(exit) * lane_count +
           (lanes.empty() ? 0 : lanes.table(index, input, exit.number).entry(0));
  };
  std::vector<std::vector<fabric::PortIndex>> waits_for(topology.port_count() * lane_count);
  std::vector<unsigned> waiters(waits_for.size());
  const auto add_wait = [&](PortNumber input, PortRef first, PortRef second) {
    const fabric::PortIndex awaited = buffer(topology.port(first).peer.number, second);
    waits_for[buffer(input, first)].push_back(awaited);
    ++waiters[awaited];
  };
  for (const NodeIndex node : topology.switches()) {
    for (const Lid lid : lids) {
      const PortRef first = exit_of(node, lid);
      const PortRef second = first ? exit_of(topology.port(first).peer.node, lid) : PortRef{};
      if (!second) continue;
      add_wait(0, first, second);
      if (const PortRef third = exit_of(topology.port(second).peer.node, lid))
        add_wait(topology.port(first).peer.number, second, third);
    }
  }
  for (const PortRef first : multicast_trunks) {
    const PortRef far = topology.port(first).peer;
    for (const PortRef second : multicast_trunks) {
      if (second.node != far.node || second == far) continue;
      add_wait(0, first, second);
      for (const PortRef input : multicast_trunks) {
        if (input.node == first.node && input != first) add_wait(input.number, first, second);
      }
    }
  }
  std::vector<fabric::PortIndex> freed;
  for (fabric::PortIndex port = 0; port < waiters.size(); ++port) {
    if (waiters[port] == 0) freed.push_back(port);
  }
  for (std::size_t done = 0; done < freed.size(); ++done) {
    for (const fabric::PortIndex port : waits_for[freed[done]]) {
      if (--waiters[port] == 0) freed.push_back(port);
    }
  }
  return freed.size() < waiters.size();
}

/// A change of tables, played write by write.
class Transition {
 public:
  Transition(const Topology& previous, const Routes& old, const Topology& topology,
             const Routes& wanted, std::span<const Guid> present_order = {})
      : topology_(topology), wanted_(wanted) {
    const Lid top = std::max(previous.top_lid(), topology.top_lid());
    tables_ = routing::carry_over(previous, old.tables, topology, top);
    if (!wanted.lanes.empty()) multicast_trunks_ = routing::lasting_backbone(previous, topology);
    schedule =
        schedule_writes(topology, tables_, wanted,
                        {.present_order = present_order, .multicast_trunks = multicast_trunks_});
    std::set<Lid> lids;
    for (const Topology* each : {&previous, &topology}) {
      for (const PortRef port : each->endports()) lids.insert(each->port(port).lid);
    }
    lids_.assign(lids.begin(), lids.end());
    starts_safe = !has_cycle();
    for (const PortRef to : topology.endports()) {
      for (const NodeIndex from : topology.switches()) {
        if (arrives(from, to)) working_.emplace_back(from, to);
      }
    }
  }

  /// The first thing that goes wrong, or nothing.
  std::string play(Random& random) {
    for (std::vector<BlockWrite>& step : schedule.steps) {
      random.shuffle(step);
      for (const BlockWrite& write : step) {
        std::ranges::copy(write.ports, &tables_.mutable_row(
                                           write.switch_index)[write.block * write.ports.size()]);
        if (has_cycle()) return "loop";
        if (verify::verify_routes(topology_, tables_, wanted_.lanes).any_credit_loop)
          return "credit loop";
        if (schedule.paused_entries > 0 || working_.empty()) continue;
        for (int probe = 0; probe < 30; ++probe) {
          const auto [from, to] = working_[random.below(working_.size())];
          const bool may_pause = schedule.paused_idle_entries > 0 && !joins_hosts(from, to);
          if (!may_pause && !arrives(from, to)) return "interrupted route";
        }
      }
    }
    const bool done =
        tables_ == routing::carry_over(topology_, wanted_.tables, topology_, tables_.top_lid());
    return done ? "" : "unfinished";
  }

  WriteSchedule schedule;
  bool starts_safe = false;

 private:
  bool has_cycle() const {
    return entries_form_a_cycle(topology_, tables_, lids_, wanted_.lanes, multicast_trunks_);
  }

  bool joins_hosts(NodeIndex from, PortRef to) const {
    return topology_.node(to.node).is_host() &&
           std::ranges::any_of(topology_.ports(from), [&](const fabric::Port& port) {
             return port.peer && topology_.node(port.peer.node).is_host();
           });
  }

  bool arrives(NodeIndex from, PortRef to) const {
    return follow(topology_, tables_, from, topology_.port(to).lid).end == to;
  }

  const Topology& topology_;
  const Routes& wanted_;
  ForwardingTables tables_;
  std::vector<Lid> lids_;
  std::vector<PortRef> multicast_trunks_;
  std::vector<std::pair<NodeIndex, PortRef>> working_;
};

/// Spreads the LIDs over several blocks.
Topology sparsely_numbered(const Topology& topology) {
  std::vector<Lid> lids;
  for (std::size_t nth = 1; nth <= topology.endports().size(); ++nth) lids.emplace_back(nth * 5);
  return topology.with_lids(lids);
}

TEST(WriteSchedule, NoInterleavingHoldsALoop) {
  const Workers workers(1);
  std::size_t with_pause = 0;
  std::size_t with_steps = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Topology whole = sparsely_numbered(random_fabric(seed));
    const Topology previous = disturbed(whole, random);
    const Topology topology = disturbed(whole, random);
    const Routes old = route(previous);
    Routes wanted = seed % 3 == 0 ? route(topology) : reroute(previous, old, topology).routes;
    wanted.follows_order = seed % 10 != 0;
    Transition transition(previous, old, topology, wanted);
    if (!transition.starts_safe) continue;  // a moved cable closed a loop
    ASSERT_EQ(transition.play(random), "") << "seed " << seed;
    with_pause +=
        transition.schedule.paused_entries + transition.schedule.paused_idle_entries > 0 ? 1 : 0;
    with_steps += transition.schedule.steps.size() > 2 ? 1 : 0;
  }
  EXPECT_GT(with_pause, 40);
  EXPECT_GT(with_steps, 40);
}

TEST(WriteSchedule, TheOldOrderSparesPausesAndHoldsNoLoopEither) {
  const Workers workers(1);
  std::size_t spared = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const Topology whole = sparsely_numbered(random_fabric(seed));
    const std::vector<PortRef> cables = switch_cables(whole);
    if (cables.empty()) continue;
    // As in a drain: the new routes do without a cable that the old ones still run over.
    const Topology rest = without_cable(whole, cables[random.below(cables.size())]);
    const Routes old = route(whole);
    const Routes wanted = reroute(whole, old, rest).routes;
    if (!verify::verify_routes(whole, wanted.tables).safe()) continue;  // it was the only way
    Transition transition(whole, old, whole, wanted, old.order);
    ASSERT_EQ(transition.play(random), "") << "seed " << seed;
    spared += transition.schedule.paused_entries <
                      schedule_writes(whole, old.tables, wanted).paused_entries
                  ? 1
                  : 0;
  }
  EXPECT_GT(spared, 5);
}

TEST(WriteSchedule, PausesOnlyIfTheOrderChangedAndNeedsItsSteps) {
  const Workers workers(1);
  const Topology whole = shape("torus:dims=4x4,hosts=1");
  const Routes old = route(whole);
  Random random(1);
  std::size_t faults_when_reversed = 0;
  for (const PortRef end : switch_cables(whole)) {
    const Topology topology = without_cable(whole, end);
    const routing::Repair repair = reroute(whole, old, topology);
    Transition transition(whole, old, topology, repair.routes);
    EXPECT_TRUE(repair.order_changed ||
                transition.schedule.paused_entries + transition.schedule.paused_idle_entries == 0);
    EXPECT_EQ(transition.play(random), "") << whole.name(end);

    Transition reversed(whole, old, topology, repair.routes);
    std::ranges::reverse(reversed.schedule.steps);
    faults_when_reversed += reversed.play(random) == "loop" ? 1 : 0;
  }
  EXPECT_GT(faults_when_reversed, 0);
}

/// Whether or not the fabric gains from them.
Routes forced_onto_lanes(const Topology& topology, unsigned lanes) {
  const Routes none{.tables = {topology.switches().size(), topology.top_lid()},
                    .lanes = fabric::LaneMap(topology)};
  return reroute(topology, none, topology, lanes_by_input(topology, lanes)).routes;
}

Topology fabric_with_rings(std::uint64_t seed, Random& random) {
  if (seed % 3 == 0) return sparsely_numbered(random_fabric(seed, 20));
  if (seed % 3 == 1)
    return shape(
        fmt::format("irregular:switches={},rings=2,hosts=2,seed={}", random.between(10, 24), seed));
  return shape(fmt::format("torus:dims={}x{},hosts=1", random.between(3, 6), random.between(4, 6)));
}

TEST(WriteSchedule, OnLanesCablesGoAndReturnWithNoPause) {
  const Workers workers(1);
  std::size_t new_backbones = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const Topology whole = fabric_with_rings(seed, random);
    const unsigned lanes = random.between(2, 8);
    std::vector<PortRef> cables = switch_cables(whole);
    if (cables.size() < 2) continue;
    random.shuffle(cables);
    const Topology first_lost = without_cable(whole, cables[0]);
    Topology previous = whole;
    Routes old = forced_onto_lanes(whole, lanes);
    for (const Topology& topology : {first_lost, without_cable(first_lost, cables[1]),
                                     without_cable(whole, cables[1]), whole}) {
      Routes wanted = reroute(previous, old, topology, lanes_by_input(topology, lanes)).routes;
      Transition transition(previous, old, topology, wanted);
      ASSERT_EQ(transition.schedule.paused_entries, 0) << "seed " << seed;
      ASSERT_EQ(transition.play(random), "") << "seed " << seed;
      new_backbones += routing::lasting_backbone(previous, topology) !=
                               routing::lasting_backbone(topology, topology)
                           ? 1
                           : 0;
      previous = topology;
      old = std::move(wanted);
    }
  }
  EXPECT_GT(new_backbones, 30);
}

TEST(WriteSchedule, OnLanesUnrelatedRoutesArePausedWhereTheyMustBe) {
  const Workers workers(1);
  std::size_t with_pause = 0;
  std::size_t without = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const Topology whole = fabric_with_rings(seed, random);
    const unsigned lanes = random.between(2, 4);
    const Topology previous = disturbed(whole, random);
    const Topology topology = disturbed(whole, random);
    const Routes wanted = forced_onto_lanes(topology, lanes);
    Transition transition(previous, forced_onto_lanes(previous, lanes), topology, wanted);
    if (!transition.starts_safe) continue;  // a moved cable closed a loop
    ASSERT_EQ(transition.play(random), "") << "seed " << seed;
    ++(transition.schedule.paused_entries > 0 ? with_pause : without);
  }
  EXPECT_GT(with_pause, 3);
  EXPECT_GT(without, 3);
}

TEST(WriteSchedule, WritesNothingTwiceIntoEmptyTablesAndNothingIntoRightOnes) {
  const Topology topology = shape("fat-tree:radix=8,pods=4");
  const Routes routes = route(topology);
  const ForwardingTables empty(topology.switches().size(), Lid());
  const WriteSchedule first = schedule_writes(topology, empty, routes);
  EXPECT_EQ(first.steps.size(), 1);
  EXPECT_EQ(first.write_count(), topology.switches().size() * routes.tables.block_count());
  EXPECT_TRUE(schedule_writes(topology, routes.tables, routes).steps.empty());
}

}  // namespace
}  // namespace weft::test
