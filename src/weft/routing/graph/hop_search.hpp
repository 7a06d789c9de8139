#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"

namespace weft::routing {

/// One search serves many targets. Bit i of a set stands for the i-th of them.
using TargetSet = std::uint64_t;
inline constexpr std::size_t kTargetsPerSearch = 64;

constexpr std::size_t searches_for(std::size_t targets) {
  return (targets + kTargetsPerSearch - 1) / kTargetsPerSearch;
}

/// The targets that the n-th search takes from a longer list.
template <class Target>
std::span<const Target> share_of_search(const std::vector<Target>& all, std::size_t search) {
  const std::span<const Target> rest = std::span(all).subspan(search * kTargetsPerSearch);
  return rest.first(std::min(rest.size(), kTargetsPerSearch));
}

template <class Action>
void for_each_target(TargetSet set, Action action) {
  for (; set != 0; set &= set - 1) action(static_cast<unsigned>(std::countr_zero(set)));
}

/// The first hops of all shortest routes from every switch to up to 64 targets.
class HopSearch {
 public:
  struct Hop {
    LinkIndex link;
    bool down;
    TargetSet targets;
  };

  /// A switch, with the targets that lie at one distance from it.
  struct Visit {
    Vertex vertex;
    std::uint32_t distance;
    TargetSet targets;
    TargetSet below;  // those that some hop reaches going down all the way
    std::uint32_t first_hop;
    std::uint32_t hop_count;
  };

  /// With an order, only routes that go up and then down count.
  void run(const SwitchGraph& graph, const SwitchOrder* order, std::span<const Vertex> targets);

  /// Nearest first. A target's own switch is not among them.
  std::span<const Visit> visits() const { return visits_; }
  std::span<const Hop> hops(const Visit& visit) const {
    return std::span(hops_).subspan(visit.first_hop, visit.hop_count);
  }

 private:
  struct Switch {
    TargetSet seen = 0;
    TargetSet arriving = 0;  // at the distance being searched
    TargetSet front = 0;     // at the distance before
    TargetSet front_below = 0;
  };

  void visit(const SwitchGraph& graph, const SwitchOrder* order, Vertex vertex,
             std::uint32_t distance);

  std::vector<Switch> switches_;
  std::vector<Visit> visits_;
  std::vector<Hop> hops_;
};

}  // namespace weft::routing
