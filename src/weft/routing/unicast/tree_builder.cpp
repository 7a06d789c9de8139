#include "weft/routing/unicast/tree_builder.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <ranges>

namespace weft::routing {
namespace {

constexpr float kUnreachable = std::numeric_limits<float>::infinity();
/// Moving a working route must make it cheaper by this factor.
constexpr float kClearGain = 1.02F;

std::uint8_t place_of(Choice choice) { return static_cast<std::uint8_t>(choice); }
float cost_of(Choice choice) { return std::bit_cast<float>(choice & ~0xFF); }

}  // namespace

TreeBuilder::TreeBuilder(const SwitchGraph& graph, const SwitchOrder& order, LinkCosts& costs)
    : graph_(graph),
      order_(order),
      costs_(costs),
      distance_(graph.size()),
      bound_down_(graph.size()),
      onward_(2 * graph.size() + kWindowSize),
      cheapest_(graph.size()) {}

void TreeBuilder::use(const RoutePlan& plan, Vertex home) {
  plan_ = &plan;
  home_ = home;
  distance_[home] = 0;
  for (std::uint32_t level = 0, nth = 0; level < plan.level_ends.size(); ++level) {
    for (; nth < plan.level_ends[level]; ++nth) distance_[plan.vertices[nth]] = level + 1;
  }
}

double TreeBuilder::build(Tree tree) {
  find_cheapest();
  return choose<false>(tree);
}

void TreeBuilder::sketch(Tree tree) {
  find_cheapest();
  std::ranges::fill(bound_down_, 0);
  for (std::size_t nth = plan_->vertices.size(); nth-- > 0;) {
    const Vertex vertex = plan_->vertices[nth];
    tree[vertex] = place_of(bound_down_[vertex] != 0 ? cheapest_[nth].down : cheapest_[nth].any);
    if (plan_->binds[nth] == 0) continue;
    const Vertex far = costs_.far(graph_.first_link(vertex) + tree[vertex]);
    if (order_.goes_down(vertex, far)) bound_down_[far] = 1;
  }
}

double TreeBuilder::remove(Tree tree) {
  flow_ = graph_.hosts();
  double total = 0;
  for (const Vertex vertex : plan_->vertices | std::views::reverse) {
    const std::uint32_t flow = flow_[vertex];
    if (flow == 0) continue;
    const LinkIndex link = graph_.first_link(vertex) + tree[vertex];
    costs_.take_load(link, flow);
    flow_[costs_.far(link)] += flow;
    total += static_cast<float>(flow) * costs_.cost(link);
  }
  return total;
}

void TreeBuilder::improve(Tree tree) {
  for (const Vertex source : plan_->vertices) {
    if (graph_.hosts(source) == 0) continue;
    for (Vertex vertex = source; vertex != home_;) {
      const LinkIndex link = graph_.first_link(vertex) + tree[vertex];
      costs_.take_load(link, graph_.hosts(source));
      vertex = costs_.far(link);
    }
  }
  find_cheapest();
  choose<true>(tree);
}

// A switch's cost onward stays infinite until all switches at its distance have chosen. So the
// other switches that a window happens to cover are never taken.
void TreeBuilder::find_cheapest() {
  std::ranges::fill(onward_, kUnreachable);
  float* const entered_up = &onward_[onward_index(graph_, 0, false)];
  float* const entered_down = &onward_[onward_index(graph_, 0, true)];
  entered_up[home_] = entered_down[home_] = 0;
  std::uint32_t first = 0;
  for (const std::uint32_t end : plan_->level_ends) {
    costs_.find_cheapest(std::span(plan_->options).subspan(first, end - first),
                         plan_->windows.data(), onward_.data(), &cheapest_[first]);
    if (end == plan_->vertices.size()) break;
    for (std::uint32_t nth = first; nth < end; ++nth) {
      const Vertex vertex = plan_->vertices[nth];
      entered_up[vertex] = cost_of(cheapest_[nth].any);
      entered_down[vertex] = cost_of(cheapest_[nth].down);
    }
    first = end;
  }
}

bool TreeBuilder::worth_keeping(Vertex vertex, std::uint8_t place, Choice best) const {
  const LinkIndex link = graph_.first_link(vertex) + place;
  const Vertex far = costs_.far(link);
  const bool down = order_.goes_down(vertex, far);
  if (distance_[far] + 1 != distance_[vertex] || (bound_down_[vertex] != 0 && !down)) return false;
  const float cost = costs_.cost(link) + onward_[onward_index(graph_, far, down)];
  return flow_[vertex] == 0 ? cost < kUnreachable : cost <= cost_of(best) * kClearGain;
}

// Farthest first, so that a switch knows its flow, and whether any route enters it going down.
template <bool kSparing>
double TreeBuilder::choose(Tree tree) {
  flow_ = graph_.hosts();
  std::ranges::fill(bound_down_, 0);
  // Stores of bytes may alias anything, so the compiler cannot keep these in registers by itself.
  const Vertex* const vertices = plan_->vertices.data();
  const std::uint8_t* const binds = plan_->binds.data();
  const Cheapest* const cheapest = cheapest_.data();
  std::uint8_t* const bound_down = bound_down_.data();
  std::uint32_t* const flows = flow_.data();
  double total = 0;
  for (std::size_t nth = plan_->vertices.size(); nth-- > 0;) {
    const Vertex vertex = vertices[nth];
    const Choice best = bound_down[vertex] != 0 ? cheapest[nth].down : cheapest[nth].any;
    std::uint8_t place = place_of(best);
    if (kSparing && tree[vertex] != place && worth_keeping(vertex, tree[vertex], best)) {
      place = tree[vertex];
    }
    tree[vertex] = place;
    const std::uint32_t flow = flows[vertex];
    if (flow == 0 && binds[nth] == 0) continue;
    const LinkIndex link = graph_.first_link(vertex) + place;
    const Vertex far = costs_.far(link);
    total += static_cast<float>(flow) * costs_.cost(link);
    costs_.add_load(link, flow);
    flows[far] += flow;
    if (binds[nth] != 0 && order_.goes_down(vertex, far)) bound_down[far] = 1;
  }
  return total;
}

}  // namespace weft::routing
