#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/routing/unicast/link_costs.hpp"
#include "weft/routing/unicast/route_plan.hpp"

namespace weft::routing {

/// All routes to one LID: by Vertex, the chosen link's place among the switch's links.
using Tree = std::span<std::uint8_t>;

/// Routes one host after another, each over the links that the others load least.
/// build() and remove() return what the tree's routes cost in all, given the other trees.
class TreeBuilder {
 public:
  TreeBuilder(const SwitchGraph& graph, const SwitchOrder& order, LinkCosts& costs);

  /// Holds for the calls that follow.
  void use(const RoutePlan& plan, Vertex home);

  /// Makes a tree of the cheapest routes and adds its load.
  double build(Tree tree);

  /// Makes a tree of the cheapest routes, but adds no load.
  void sketch(Tree tree);

  /// The hops from a switch of the plan to the home.
  std::uint32_t distance(Vertex vertex) const { return distance_[vertex]; }
  /// Whether the last tree enters that switch going down.
  bool is_bound_down(Vertex vertex) const { return bound_down_[vertex] != 0; }

  /// Takes the load of a tree that build() made off the links.
  double remove(Tree tree);

  /// Like build(), but starts from any complete tree whose load is on the links, and changes an
  /// entry only to shorten a route or for a clear gain.
  void improve(Tree tree);

 private:
  void find_cheapest();
  bool worth_keeping(Vertex vertex, std::uint8_t place, Choice best) const;
  template <bool kSparing>
  double choose(Tree tree);

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  LinkCosts& costs_;
  const RoutePlan* plan_ = nullptr;
  Vertex home_ = kNone;
  std::vector<std::uint32_t> flow_;
  std::vector<std::uint32_t> distance_;
  std::vector<std::uint8_t> bound_down_;
  std::vector<float> onward_;
  std::vector<Cheapest> cheapest_;  // in the order of the plan
};

}  // namespace weft::routing
