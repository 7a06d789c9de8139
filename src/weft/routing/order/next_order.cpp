#include "weft/routing/order/next_order.hpp"

#include <algorithm>

#include "weft/routing/graph/host_traffic.hpp"
#include "weft/routing/order/turn_weights.hpp"

namespace weft::routing {
namespace {

/// A new order interrupts traffic, so the kept one must be clearly worse: by this share of what the
/// new one forbids, and by this share of all traffic.
constexpr double kWorseByShareOfForbidden = 0.1;
constexpr double kWorseByShareOfAll = 0.0005;

/// A reversed cable forbids a turn only if its lower end has another way up.
bool forbids_more(const SwitchGraph& graph, const SwitchOrder& before, const SwitchOrder& after) {
  return std::ranges::any_of(after.sequence(), [&](Vertex vertex) {
    const auto is_new_way_up = [&](const Neighbour& next) {
      return after.goes_down(next.vertex, vertex) && !before.goes_down(next.vertex, vertex);
    };
    return std::ranges::any_of(graph.neighbours(vertex), is_new_way_up) &&
           ways_up(graph, after, vertex) > 1;
  });
}

/// Calls `visit(through, from, to)`, as TurnWeights names turns, along the working routes of hosts.
void for_each_turn_of_hosts(const Topology& topology, const SwitchGraph& graph,
                            const ForwardingTables& tables, const auto& visit) {
  std::vector<std::uint8_t> nth_neighbour;  // by LinkIndex
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (std::uint8_t nth = 0; const Neighbour& next : graph.neighbours(vertex))
      nth_neighbour.insert(nth_neighbour.end(), next.cables, nth++);
  }
  const HostTraffic traffic(topology, graph, {});
  for (const Destination& destination : graph.destinations()) {
    if (!destination.is_host) continue;
    const std::vector<bool> is_passed = traffic.switches_passed(tables, destination);
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      const LinkIndex link =
          is_passed[vertex] ? graph.link_for(tables, vertex, destination.lid) : kNone;
      if (link == kNone) continue;
      const Link& entry = graph.link(link);
      if (const LinkIndex exit = graph.link_for(tables, entry.far, destination.lid); exit != kNone)
        visit(entry.far, nth_neighbour[entry.back], nth_neighbour[exit]);
    }
  }
}

}  // namespace

SwitchOrder order_after_growth(const SwitchGraph& graph, std::span<const Vertex> settled) {
  const TurnWeights weights = shortest_route_turns(graph);
  SwitchOrder kept = settled.size() == graph.size() ? connected_order(graph, settled)
                                                    : choose_order(graph, weights, settled);
  const double excess =
      forbidden_weight(graph, weights, kept) - weights.total() * kWorseByShareOfAll;
  if (excess <= 0) return kept;
  SwitchOrder fresh = fresh_order(graph, weights);
  const double least = forbidden_weight(graph, weights, fresh);
  return excess > least * (1 + kWorseByShareOfForbidden) ? fresh : kept;
}

SwitchOrder order_after_loss(const Topology& topology, const SwitchGraph& graph,
                             const ForwardingTables& tables, std::span<const Vertex> settled) {
  SwitchOrder kept = connected_order(graph, settled);
  if (!forbids_more(graph, SwitchOrder({settled.begin(), settled.end()}), kept)) return kept;

  TurnWeights in_use(graph);
  TurnWeights weights = shortest_route_turns(graph);
  for_each_turn_of_hosts(topology, graph, tables,
                         [&](Vertex through, std::size_t from, std::size_t to) {
                           in_use.set(through, from, to, 1);
                           weights.require(through, from, to);
                         });
  if (forbidden_weight(graph, in_use, kept) == 0) return kept;
  SwitchOrder other = choose_order(graph, weights);
  return forbidden_weight(graph, in_use, other) == 0 ? other : kept;
}

}  // namespace weft::routing
