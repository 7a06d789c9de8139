#include "weft/routing/write_schedule.hpp"

#include <gtest/gtest.h>

#include <set>

#include "routing/fabrics.hpp"
#include "weft/routing/repair/repair.hpp"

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
                          const std::vector<Lid>& lids) {
  const auto exit_of = [&](NodeIndex node, Lid lid) {
    const PortRef exit{node, tables.output_port(topology.node(node).switch_index, lid)};
    if (exit.number > topology.node(node).port_count) return PortRef{};
    const PortRef peer = topology.port(exit).peer;
    return peer && topology.node(peer.node).is_switch() ? exit : PortRef{};
  };
  std::vector<std::vector<fabric::PortIndex>> waits_for(topology.port_count());
  std::vector<unsigned> waiters(topology.port_count());
  for (const NodeIndex node : topology.switches()) {
    for (const Lid lid : lids) {
      const PortRef first = exit_of(node, lid);
      const PortRef second = first ? exit_of(topology.port(first).peer.node, lid) : PortRef{};
      if (!second) continue;
      waits_for[topology.index_of(first)].push_back(topology.index_of(second));
      ++waiters[topology.index_of(second)];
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
    schedule = schedule_writes(topology, tables_, wanted, {.present_order = present_order});
    std::set<Lid> lids;
    for (const Topology* each : {&previous, &topology}) {
      for (const PortRef port : each->endports()) lids.insert(each->port(port).lid);
    }
    lids_.assign(lids.begin(), lids.end());
    starts_safe = !entries_form_a_cycle(topology, tables_, lids_);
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
        if (entries_form_a_cycle(topology_, tables_, lids_)) return "loop";
        if (verify::verify_routes(topology_, tables_).any_credit_loop) return "credit loop";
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
