#include "weft/routing/graph/hop_search.hpp"

#include <algorithm>
#include <utility>

namespace weft::routing {

void HopSearch::run(const SwitchGraph& graph, const SwitchOrder* order,
                    std::span<const Vertex> targets) {
  switches_.assign(graph.size(), {});
  visits_.clear();
  hops_.clear();
  std::vector<Vertex> front(targets.begin(), targets.end());
  std::vector<Vertex> reached;
  for (std::size_t nth = 0; nth < targets.size(); ++nth) {
    Switch& target = switches_[targets[nth]];
    target.front = target.front_below = target.seen |= TargetSet{1} << nth;
  }
  for (std::uint32_t distance = 1; !front.empty(); ++distance) {
    for (const Vertex near : front) {
      for (const Neighbour& neighbour : graph.neighbours(near)) {
        Switch& far = switches_[neighbour.vertex];
        const bool down = order != nullptr && order->goes_down(neighbour.vertex, near);
        const TargetSet news =
            (down ? switches_[near].front_below : switches_[near].front) & ~far.seen;
        if (news != 0 && far.arriving == 0) reached.push_back(neighbour.vertex);
        far.arriving |= news;
      }
    }
    std::ranges::sort(reached);
    const std::size_t first_visit = visits_.size();
    for (const Vertex vertex : reached) visit(graph, order, vertex, distance);
    for (const Vertex vertex : front) switches_[vertex].front = switches_[vertex].front_below = 0;
    for (const Visit& each : visits().subspan(first_visit)) {
      switches_[each.vertex].front = each.targets;
      switches_[each.vertex].front_below = each.below;
    }
    front.swap(reached);
    reached.clear();
  }
}

void HopSearch::visit(const SwitchGraph& graph, const SwitchOrder* order, Vertex vertex,
                      std::uint32_t distance) {
  const TargetSet targets = std::exchange(switches_[vertex].arriving, 0);
  switches_[vertex].seen |= targets;
  Visit added{vertex, distance, targets, 0, static_cast<std::uint32_t>(hops_.size()), 0};
  for (const LinkIndex link : graph.link_indices(vertex)) {
    const Vertex far = graph.link(link).far;
    const bool down = order != nullptr && order->goes_down(vertex, far);
    const TargetSet served = targets & (down ? switches_[far].front_below : switches_[far].front);
    if (served == 0) continue;
    hops_.push_back({link, down, served});
    ++added.hop_count;
    if (down) added.below |= served;
  }
  visits_.push_back(added);
}

}  // namespace weft::routing
