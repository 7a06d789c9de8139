#include "weft/verify/order_proof.hpp"

#include <algorithm>

#include "weft/fabric/delta.hpp"
#include "weft/verify/safety_proof.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::verify {
namespace {

using fabric::kNone;
using Ranks = std::vector<std::uint32_t>;

bool never_turns_back(const SwitchGraph& graph, const Turns& turns,
                      std::span<const std::uint32_t> ranks) {
  std::vector<std::vector<PortNumber>> ways_back(graph.switch_count());
  const auto for_each_trunk = [&](const auto& visit) {
    for (SwitchIndex near = 0; near < graph.switch_count(); ++near) {
      for (unsigned port = 1; port <= graph.port_count(near); ++port) {
        const SwitchIndex far = graph.far_switch(graph.channel(near, port));
        if (far != kNone) visit(near, static_cast<PortNumber>(port), far);
      }
    }
  };
  for_each_trunk([&](SwitchIndex near, PortNumber port, SwitchIndex far) {
    if (ranks[far] <= ranks[near]) ways_back[near].push_back(port);
  });
  bool holds = true;
  for_each_trunk([&](SwitchIndex near, PortNumber port, SwitchIndex far) {
    const Channel channel = graph.channel(near, port);
    const auto is_taken = [&](PortNumber next) { return turns.has(channel, next); };
    if (near == far) holds = holds && !turns.has_any_after(channel);
    if (ranks[far] > ranks[near]) holds = holds && std::ranges::none_of(ways_back[far], is_taken);
  });
  return holds;
}

/// kNone unless the entry leads to a switch.
NodeIndex next_switch(const OrderProof::Routed& routed, NodeIndex node, Lid lid) {
  const fabric::Node& device = routed.topology.node(node);
  const PortRef exit{node, routed.tables.output_port(device.switch_index, lid)};
  return exit.number <= device.port_count && routed.topology.is_trunk(exit)
             ? routed.topology.port(exit).peer.node
             : kNone;
}

/// By SwitchIndex. Null if a switch has none.
std::shared_ptr<const Ranks> ranks_in(const Topology& topology, std::span<const Guid> order) {
  Ranks ranks(topology.switches().size(), kNone);
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) {
    const auto node = topology.find(order[rank]);
    if (node && topology.node(*node).is_switch()) ranks[topology.node(*node).switch_index] = rank;
  }
  return std::ranges::count(ranks, kNone) == 0 ? std::make_shared<const Ranks>(std::move(ranks))
                                               : nullptr;
}

/// Unless it is a forwarding loop, a route can turn back only at a switch with two earlier
/// neighbours. So routes that never turn back in one order do not in another, if no switch that has
/// two there has gained an earlier neighbour.
bool allows_as_much(const Topology& topology, const Ranks& before, const Ranks& after) {
  return std::ranges::all_of(topology.switches(), [&](NodeIndex node) {
    const SwitchIndex near = topology.node(node).switch_index;
    SwitchIndex earlier = kNone;
    bool has_several = false;
    bool has_new = false;
    for (const fabric::Port& port : topology.ports(node)) {
      const SwitchIndex far = port.peer ? topology.node(port.peer.node).switch_index : kNone;
      if (far == kNone || after[far] >= after[near]) continue;
      has_several = has_several || (earlier != kNone && earlier != far);
      has_new = has_new || before[far] > before[near];
      earlier = far;
    }
    return !(has_several && has_new);
  });
}

}  // namespace

std::optional<OrderProof> OrderProof::of(const Topology& topology, const ForwardingTables& tables,
                                         std::span<const Guid> order) {
  OrderProof proof;
  proof.ranks_ = ranks_in(topology, order);
  if (!proof.ranks_ || !find_lid_faults(topology).none()) return std::nullopt;
  const SwitchGraph graph(topology, Lid());
  const auto turns = prove_passed_on(graph, tables);
  if (!turns || !never_turns_back(graph, *turns, *proof.ranks_)) return std::nullopt;
  return proof;
}

bool OrderProof::extend(const Routed& before, const Routed& after) {
  const auto lost = fabric::lost_trunks(before.topology, after.topology);
  if (!lost || before.tables.top_lid() != after.tables.top_lid()) return false;
  if (!std::ranges::equal(before.order, after.order)) {
    const auto old_ranks = std::exchange(ranks_, ranks_in(after.topology, after.order));
    if (!ranks_ || !allows_as_much(after.topology, *old_ranks, *ranks_)) return false;
  }
  for (const PortRef end : *lost) {
    if (!after.tables.row(after.topology.node(end.node).switch_index)
             .lids_through(end.number)
             .empty())
      return false;
  }
  for (SwitchIndex index = 0; index < after.tables.switch_count(); ++index) {
    for (const std::uint32_t block :
         after.tables.row(index).blocks_unlike(before.tables.row(index))) {
      const auto was = before.tables.block(index, block);
      const auto is = after.tables.block(index, block);
      for (std::size_t i = 0; i < is.size(); ++i) {
        if (was[i] != is[i] && !is_good_change(before, after, after.topology.switches()[index],
                                               Lid(block * is.size() + i)))
          return false;
      }
    }
  }
  return true;
}

bool OrderProof::is_good_change(const Routed& before, const Routed& after, NodeIndex node,
                                Lid lid) const {
  const auto rank = [&](NodeIndex each) {
    return (*ranks_)[after.topology.node(each).switch_index];
  };
  const NodeIndex old_next = next_switch(before, node, lid);
  const NodeIndex next = next_switch(after, node, lid);
  if (old_next == kNone || next == kNone || next == node) return false;
  if (rank(next) > rank(node)) {
    const NodeIndex then = next_switch(after, next, lid);
    return then == kNone || rank(then) > rank(next);
  }
  return std::ranges::none_of(after.topology.sockets(node), [&](PortRef end) {
    const NodeIndex from = after.topology.port(end).peer.node;
    return after.topology.is_trunk(end) && rank(from) < rank(node) &&
           next_switch(after, from, lid) == node;
  });
}

}  // namespace weft::verify
