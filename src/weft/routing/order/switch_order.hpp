#pragma once

#include <span>
#include <vector>

#include "weft/routing/graph/switch_graph.hpp"

namespace weft::routing {

class TurnWeights;

/// The switches, first to last. Routes may go up, to earlier switches, and then down.
class SwitchOrder {
 public:
  explicit SwitchOrder(std::vector<Vertex> sequence);

  std::span<const Vertex> sequence() const { return sequence_; }
  std::uint32_t rank(Vertex vertex) const { return rank_[vertex]; }
  bool goes_down(Vertex from, Vertex to) const { return rank_[to] > rank_[from]; }

  std::vector<Guid> guids(const SwitchGraph& graph) const;

 private:
  std::vector<Vertex> sequence_;
  std::vector<std::uint32_t> rank_;
};

/// The number of earlier neighbours.
std::size_t ways_up(const SwitchGraph& graph, const SwitchOrder& order, Vertex vertex);

/// Those of the switches that the graph has, in the same order.
std::vector<Vertex> vertices_of(const SwitchGraph& graph, std::span<const Guid> switches);

/// An order that forbids little of the weight, and in which every switch can reach every other.
/// The switches in `settled` keep their order among themselves as far as that allows.
SwitchOrder choose_order(const SwitchGraph& graph, const TurnWeights& weights,
                         std::span<const Vertex> settled = {});

/// The order for a fabric that has none yet: that of choose_order(), improved by annealing where
/// it forbids much, as in a dragonfly.
SwitchOrder fresh_order(const SwitchGraph& graph, const TurnWeights& weights);

/// Gives a switch with no way up exactly one, by reversing one cable, unless that makes a cycle. A
/// switch with one way up forbids no turn, so all routes stay allowed.
bool reverse_a_cable_of(const SwitchGraph& graph, Vertex orphan, SwitchOrder& order);

/// `wanted`, which lists all switches, changed so that only the first of each part of the fabric
/// has no way up. As few cables as possible change their direction.
SwitchOrder connected_order(const SwitchGraph& graph, std::span<const Vertex> wanted);

/// The weight of all turns from down to up.
std::uint64_t forbidden_weight(const SwitchGraph& graph, const TurnWeights& weights,
                               const SwitchOrder& order);

}  // namespace weft::routing
