#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weft/routing/switch_graph.hpp"

namespace weft::routing {

/// How much traffic passes through each switch between each two of its neighbours, either way.
/// Neighbours are named by their place in SwitchGraph::neighbours().
class TurnWeights {
 public:
  explicit TurnWeights(const SwitchGraph& graph);

  std::uint32_t at(Vertex through, std::size_t from, std::size_t to) const {
    return weights_[through][index(from, to)];
  }
  std::uint64_t total(Vertex through) const;

  /// Saturates.
  void add(Vertex through, std::size_t from, std::size_t to, std::uint64_t weight) {
    std::uint32_t& sum = weights_[through][index(from, to)];
    sum = std::min<std::uint64_t>(sum + weight, UINT32_MAX);
  }

 private:
  static std::size_t index(std::size_t from, std::size_t to) {
    const std::size_t high = std::max(from, to);
    return high * (high - 1) / 2 + std::min(from, to);
  }

  std::vector<std::vector<std::uint32_t>> weights_;
};

/// The weights if all hosts sent to each other, and each switch split its traffic evenly over the
/// shortest ways on. A turn on a shortest route between hosts never weighs 0.
TurnWeights shortest_route_turns(const SwitchGraph& graph);

}  // namespace weft::routing
