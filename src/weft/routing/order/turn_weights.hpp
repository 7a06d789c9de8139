#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weft/routing/graph/switch_graph.hpp"

namespace weft::routing {

/// How much traffic passes through each switch between each two of its neighbours, either way.
/// Neighbours are named by their place in SwitchGraph::neighbours().
class TurnWeights {
 public:
  explicit TurnWeights(const SwitchGraph& graph);

  std::uint64_t at(Vertex through, std::size_t from, std::size_t to) const {
    return widen(weights_[through][index(from, to)]);
  }
  std::uint64_t total(Vertex through) const;
  std::uint64_t total() const;

  void set(Vertex through, std::size_t from, std::size_t to, std::uint64_t weight) {
    weights_[through][index(from, to)] = std::min<std::uint64_t>(weight, kRequired - 1);
  }
  /// Makes a turn outweigh all those of its switch that are not required.
  void require(Vertex through, std::size_t from, std::size_t to) {
    weights_[through][index(from, to)] = kRequired;
  }

 private:
  static constexpr std::uint32_t kRequired = UINT32_MAX;

  static std::uint64_t widen(std::uint32_t weight) {
    return weight == kRequired ? std::uint64_t{1} << 48U : weight;
  }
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
