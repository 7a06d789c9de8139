#include "weft/routing/unicast/route_plan.hpp"

#include <algorithm>

namespace weft::routing {

void RoutePlanner::search(const SwitchGraph& graph, const SwitchOrder& order,
                          const LinkCosts& costs, std::span<const Vertex> targets) {
  search_.run(graph, &order, targets);
  steps_.clear();
  windows_.clear();
  std::vector<TargetSet> either_way(graph.size());
  for (const HopSearch::Visit& visit : search_.visits()) {
    Step step{visit.vertex, visit.distance, visit.targets};
    step.first_down = windows_.size();
    add_windows(costs, visit, true);
    step.first_up = windows_.size();
    either_way[visit.vertex] |= add_windows(costs, visit, false) & visit.below;
    step.end = windows_.size();
    for (const HopSearch::Hop& hop : search_.hops(visit)) {
      if (hop.down) step.binds |= hop.targets & either_way[graph.link(hop.link).far];
    }
    steps_.push_back(step);
  }
}

TargetSet RoutePlanner::add_windows(const LinkCosts& costs, const HopSearch::Visit& visit,
                                    bool down) {
  const std::size_t first = windows_.size();
  TargetSet served = 0;
  for (const HopSearch::Hop& hop : search_.hops(visit)) {
    if (hop.down != down) continue;
    const Window& window = costs.window_of(hop.link);
    std::size_t found = windows_.size();
    while (found > first && windows_[found - 1].window.first_slot != window.first_slot) --found;
    if (found == first) {
      windows_.push_back({window, hop.targets});
    } else {
      windows_[found - 1].targets |= hop.targets;
    }
    served |= hop.targets;
  }
  return served;
}

void RoutePlanner::make_plan(unsigned target, RoutePlan& plan) const {
  plan.vertices.clear();
  plan.options.clear();
  plan.windows.clear();
  plan.level_ends.clear();
  plan.binds.clear();
  const TargetSet wanted = TargetSet{1} << target;
  const auto take_windows = [&](std::uint32_t first, std::uint32_t end) {
    const std::size_t before = plan.windows.size();
    for (std::uint32_t nth = first; nth < end; ++nth) {
      if ((windows_[nth].targets & wanted) != 0) plan.windows.push_back(windows_[nth].window);
    }
    return static_cast<std::uint16_t>(plan.windows.size() - before);
  };
  for (const Step& step : steps_) {
    if ((step.targets & wanted) == 0) continue;
    plan.vertices.push_back(step.vertex);
    plan.binds.push_back((step.binds & wanted) != 0 ? 1 : 0);
    plan.options.push_back({static_cast<std::uint32_t>(plan.windows.size()),
                            take_windows(step.first_down, step.first_up),
                            take_windows(step.first_up, step.end)});
    plan.level_ends.resize(step.distance);
    plan.level_ends.back() = plan.vertices.size();
  }
}

}  // namespace weft::routing
