#include "weft/routing/unicast/trunk_builder.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace weft::routing {

TrunkBuilder::TrunkBuilder(const SwitchGraph& graph, const SwitchOrder& order, LinkCosts& costs)
    : graph_(graph), costs_(costs), flow_(graph.size()) {
  assert(graph.size() <= UINT16_MAX);
  branches_.reserve(graph.link_count());
  far_.reserve(graph.link_count());
  for (Vertex trunk = 0; trunk < graph.size(); ++trunk) {
    first_branch_.push_back(branches_.size());
    const Link* cable = graph.links(trunk).data();
    for (const auto [vertex, cables] : graph.neighbours(trunk)) {
      const LinkIndex first = std::ranges::min(std::span(cable, cables), {}, &Link::back).back;
      branches_.push_back({vertex, static_cast<std::uint8_t>(first - graph.first_link(vertex)),
                           static_cast<std::uint8_t>(cables), order.goes_down(vertex, trunk),
                           graph.tier(vertex) > graph.tier(trunk), graph.tier(vertex) > 0});
      far_.insert(far_.end(), cables, vertex);
      cable += cables;
    }
    is_quiet_leaf_.push_back(graph.hosts(trunk) > 0 &&
                             graph.neighbours(trunk).size() == graph.links(trunk).size());
  }
  first_branch_.push_back(branches_.size());
}

void TrunkBuilder::build(const RoutePlan& plan, Vertex home, TreeBuilder& builder,
                         std::span<std::uint8_t> trees) {
  home_ = home;
  sketch_.assign(graph_.size(), kNoPlace);
  builder.sketch(sketch_);
  standing_.assign(graph_.size(), 0);
  for (const Vertex vertex : plan.vertices)
    standing_[vertex] = 2 * builder.distance(vertex) + (builder.is_bound_down(vertex) ? 1 : 0);
  quiet_leaves_.clear();
  other_leaves_.clear();
  for (const Vertex vertex : graph_.leaves()) {
    if (standing_[vertex] != 0)
      (is_quiet_leaf_[vertex] ? quiet_leaves_ : other_leaves_).push_back(vertex);
  }
  with_flow_.resize(plan.level_ends.size() + 1);

  for (std::size_t first = 0; first < trees.size(); first += graph_.size()) {
    std::ranges::copy(sketch_, &trees[first]);
    unattracted_ = standing_;
    attract(home, true, &trees[first]);
    add_flows(&trees[first]);
  }
  add_load_of_quiet_leaves(trees);
}

// Points every neighbour that is one hop farther from home at `trunk`, and goes on from there: to
// all of those in a lower tier, but upwards only over the cheapest link.
void TrunkBuilder::attract(Vertex trunk, bool trunk_goes_down, std::uint8_t* tree) {
  const Branch* upper = nullptr;
  float climb_cost = 0;
  std::uint32_t* const unattracted = unattracted_.data();
  // A switch that is bound to go down can join only a trunk that goes down from it.
  const std::uint32_t farther = (standing_[trunk] | 1U) + 1;
  const Branch* const end = branches_.data() + first_branch_[trunk + 1];
  for (const Branch* next = branches_.data() + first_branch_[trunk]; next != end; ++next) {
    const Branch branch = *next;
    const std::uint32_t beyond = unattracted[branch.vertex] - farther;
    if (beyond > 1 || (branch.down ? !trunk_goes_down : beyond != 0)) continue;
    unattracted[branch.vertex] = 0;
    tree[branch.vertex] = branch.first_place;
    if (branch.cables == 1 && !branch.spreads) continue;

    const LinkIndex first = graph_.first_link(branch.vertex);
    LinkIndex link = first + branch.first_place;
    if (branch.cables > 1) link = cheapest_cable(branch);
    tree[branch.vertex] = link - first;
    if (!branch.climbs) {
      if (branch.spreads) attract(branch.vertex, branch.down, tree);
    } else if (upper == nullptr || costs_.cost(link) < climb_cost) {
      upper = next;
      climb_cost = costs_.cost(link);
    }
  }
  if (upper != nullptr) attract(upper->vertex, upper->down, tree);
}

/// Of equals, the one at the trunk's lowest port.
LinkIndex TrunkBuilder::cheapest_cable(Branch branch) const {
  const LinkIndex first = graph_.first_link(branch.vertex) + branch.first_place;
  LinkIndex best = first;
  for (LinkIndex link = first + 1; link < first + branch.cables; ++link) {
    const bool is_earlier = graph_.link(link).back < graph_.link(best).back;
    const float cost = costs_.cost(link);
    if (cost < costs_.cost(best) || (is_earlier && cost == costs_.cost(best))) best = link;
  }
  return best;
}

// Farthest first. In a fat tree few switches besides the leaves carry anything.
void TrunkBuilder::add_flows(const std::uint8_t* tree) {
  std::uint32_t* const flows = flow_.data();
  const auto pour = [&](Vertex vertex, std::uint32_t routes) {
    if (flows[vertex] == 0) with_flow_[standing_[vertex] / 2].push_back(vertex);
    flows[vertex] += routes;
  };
  for (const Vertex leaf : other_leaves_) pour(leaf, graph_.hosts(leaf));
  // Leaves that stand together mostly send to the same switch.
  Vertex last = home_;
  std::uint32_t gathered = 0;
  for (const Vertex leaf : quiet_leaves_) {
    const Vertex far = far_[graph_.first_link(leaf) + tree[leaf]];
    if (far != last && gathered != 0) pour(last, std::exchange(gathered, 0));
    last = far;
    gathered += graph_.hosts(leaf);
  }
  if (gathered != 0) pour(last, gathered);

  for (std::size_t distance = with_flow_.size(); --distance > 0; with_flow_[distance].clear()) {
    for (const Vertex vertex : with_flow_[distance]) {
      const LinkIndex link = graph_.first_link(vertex) + tree[vertex];
      costs_.add_load(link, flows[vertex]);
      pour(far_[link], std::exchange(flows[vertex], 0));
    }
  }
  with_flow_[0].clear();
  flows[home_] = 0;
}

// Leaf by leaf, so that the links are visited in the order of memory.
void TrunkBuilder::add_load_of_quiet_leaves(std::span<const std::uint8_t> trees) {
  const std::size_t stride = graph_.size();
  for (const Vertex leaf : quiet_leaves_) {
    const LinkIndex first = graph_.first_link(leaf);
    const std::uint32_t hosts = graph_.hosts(leaf);
    for (std::size_t entry = leaf; entry < trees.size(); entry += stride)
      costs_.add_load(first + trees[entry], hosts);
  }
}

}  // namespace weft::routing
