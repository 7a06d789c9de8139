#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <set>

#include "verify/simple_routes.hpp"
#include "weft/base/parallel.hpp"
#include "weft/verify/quality.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::verify {
namespace {

using fabric::ForwardingTables;
using fabric::PortRef;
using fabric::Topology;
using TurnSet = std::set<std::pair<PortRef, PortRef>>;

bool has_cycle(TurnSet turns) {
  for (std::size_t before = 0; before != turns.size();) {
    before = turns.size();
    std::set<PortRef> waiting;
    for (const auto& turn : turns) waiting.insert(turn.first);
    std::erase_if(turns, [&](const auto& turn) { return !waiting.contains(turn.second); });
  }
  return !turns.empty();
}

/// The slow and obvious way: send a packet from every port to every other.
struct Oracle {
  Oracle(const Topology& fabric, const ForwardingTables& routes)
      : topology(fabric), tables(routes) {
    for (const PortRef from : topology.endports()) {
      for (const PortRef to : topology.endports()) send(from, to);
    }
  }

  std::optional<std::vector<PortRef>> exits(fabric::NodeIndex at, PortRef to) const {
    for (std::vector<PortRef> taken; taken.size() <= topology.switches().size();) {
      const PortRef exit{at,
                         tables.output_port(topology.node(at).switch_index, topology.port(to).lid)};
      if (exit == topology.attachment(to)) return taken;
      if (exit.number > topology.node(at).port_count || !topology.port(exit).peer) break;
      at = topology.port(exit).peer.node;
      if (!topology.node(at).is_switch()) break;
      taken.push_back(exit);
    }
    return std::nullopt;
  }

  void send(PortRef from, PortRef to) {
    const bool are_hosts = from != to && from.number != 0 && to.number != 0;
    const auto route = exits(topology.attachment(from).node, to);
    if (!route) {
      lost_host_pairs += are_hosts ? 1 : 0;
      lost_switch_routes += from.number == 0 ? 1 : 0;
      return;
    }
    for (std::size_t i = 0; i < route->size(); ++i) {
      if (are_hosts) max_load = std::max(max_load, ++load[(*route)[i]]);
      if (i > 0) all_turns.emplace((*route)[i - 1], (*route)[i]);
      if (i > 0 && are_hosts) host_turns.emplace((*route)[i - 1], (*route)[i]);
    }
  }

  const Topology& topology;
  const ForwardingTables& tables;
  std::uint64_t lost_host_pairs = 0;
  std::uint64_t lost_switch_routes = 0;
  std::uint64_t max_load = 0;
  std::map<PortRef, std::uint64_t> load;
  TurnSet all_turns;
  TurnSet host_turns;
};

/// Shortest routes with a few entries overwritten at random.
ForwardingTables damaged_routes(const Topology& topology, Random& random) {
  ForwardingTables tables = test::shortest_routes(topology);
  for (std::size_t left = random.below(3); left > 0; --left) {
    const auto index = static_cast<fabric::SwitchIndex>(random.below(tables.switch_count()));
    const PortRef to = topology.endports()[random.below(topology.endports().size())];
    const std::uint64_t port = random.chance(0.1) ? fabric::kNoRoute : random.below(8);
    tables.mutable_row(index)[topology.port(to).lid.value] = static_cast<PortNumber>(port);
  }
  return tables;
}

void expect_real_loop(const Verdict& verdict, const Oracle& oracle) {
  const TurnSet& turns = verdict.host_credit_loop ? oracle.host_turns : oracle.all_turns;
  const std::vector<LoopHop>& loop = verdict.credit_loop;
  EXPECT_EQ(loop.empty(), !verdict.any_credit_loop);
  for (std::size_t i = 0; i < loop.size(); ++i) {
    const PortRef next = loop[(i + 1) % loop.size()].exit;
    EXPECT_TRUE(turns.contains({loop[i].exit, next}));
    EXPECT_EQ(oracle.tables.output_port(oracle.topology.node(next.node).switch_index, loop[i].lid),
              next.number);
  }
}

TEST(Verifier, AgreesWithSendingEveryPacket) {
  std::map<std::string, int> seen;
  for (std::uint64_t seed = 0; seed < 800; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Topology cabling = test::random_fabric(seed, 10);
    std::vector<Lid> lids;
    for (std::size_t lid = 0; lids.size() < cabling.endports().size();) {
      lids.emplace_back(lid += random.between(1, 1 + seed % 40));
    }
    random.shuffle(lids);
    const Topology topology = cabling.with_lids(lids);
    const ForwardingTables tables = damaged_routes(topology, random);

    const Oracle oracle(topology, tables);
    const Verdict verdict = verify_routes(topology, tables);
    ASSERT_EQ(verdict.lost_host_pairs, oracle.lost_host_pairs);
    ASSERT_EQ(verdict.lost_switch_routes, oracle.lost_switch_routes);
    ASSERT_EQ(verdict.host_credit_loop, has_cycle(oracle.host_turns));
    ASSERT_EQ(verdict.any_credit_loop, has_cycle(oracle.all_turns));
    expect_real_loop(verdict, oracle);
    if (seed % 16 == 0) {
      ASSERT_EQ(measure_quality(topology, tables).max_link_load, oracle.max_load);
    }
    ++seen[verdict.safe()             ? "safe"
           : verdict.host_credit_loop ? "host loop"
           : verdict.any_credit_loop  ? "other loop"
                                      : "lost"];
  }
  EXPECT_THAT(seen, testing::AllOf(testing::SizeIs(4),
                                   testing::Each(testing::Pair(testing::_, testing::Gt(5)))));
}

TEST(Verifier, GivesTheSameAnswerOnAnyNumberOfWorkers) {
  const Topology topology = test::shape("torus:dims=5x5,hosts=40");
  ForwardingTables tables = test::shortest_routes(topology);
  for (std::size_t lid = 1; lid < 1000; lid += 7) tables.mutable_row(lid % 25)[lid] = 41 + lid % 5;
  set_worker_count(1);
  const Verdict verdict = verify_routes(topology, tables);
  const Quality quality = measure_quality(topology, tables);
  EXPECT_EQ(verdict.worst_breaks.size(), kMaxExamples);
  set_worker_count(5);
  EXPECT_TRUE(verify_routes(topology, tables) == verdict);
  EXPECT_TRUE(measure_quality(topology, tables) == quality);
  set_worker_count(0);
}

}  // namespace
}  // namespace weft::verify
