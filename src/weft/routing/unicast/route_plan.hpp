#pragma once

#include <cstdint>
#include <vector>

#include "weft/routing/graph/hop_search.hpp"
#include "weft/routing/unicast/link_costs.hpp"

namespace weft::routing {

/// What every switch may choose from to reach one switch. All hosts on that switch share it.
struct RoutePlan {
  /// The other switches that can reach it, nearest first, and the options of each.
  std::vector<Vertex> vertices;
  std::vector<Options> options;
  std::vector<Window> windows;
  /// Where in `vertices` each distance ends.
  std::vector<std::uint32_t> level_ends;
  /// Whether the switch may go down to one that could go either way, and so bind it to go down.
  std::vector<std::uint8_t> binds;
};

/// Makes the plans for up to 64 switches from one search.
class RoutePlanner {
 public:
  void search(const SwitchGraph& graph, const SwitchOrder& order, const LinkCosts& costs,
              std::span<const Vertex> targets);
  void make_plan(unsigned target, RoutePlan& plan) const;

 private:
  struct UsefulWindow {
    Window window;
    TargetSet targets;
  };
  struct Step {
    Vertex vertex;
    std::uint32_t distance;
    TargetSet targets;
    TargetSet binds;
    std::uint32_t first_down, first_up, end;
  };

  TargetSet add_windows(const LinkCosts& costs, const HopSearch::Visit& visit, bool down);

  HopSearch search_;
  std::vector<Step> steps_;
  std::vector<UsefulWindow> windows_;
};

}  // namespace weft::routing
