#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/routing/link_costs.hpp"
#include "weft/routing/route_plan.hpp"

namespace weft::routing {

/// All routes to one LID: by Vertex, the chosen link's place among the switch's links.
using Tree = std::span<std::uint8_t>;
inline constexpr std::uint8_t kNoPlace = 255;

/// Routes one host after another, each over the links that the others load least.
/// The functions return what the tree's routes cost in all, given the other trees.
class TreeBuilder {
 public:
  TreeBuilder(const SwitchGraph& graph, const SwitchOrder& order, LinkCosts& costs);

  /// Holds for the calls that follow.
  void use(const RoutePlan& plan, Vertex home);

  /// Makes a tree and adds its load. The cost onward counts `onward_weight` times at each hop;
  /// above 1, routes merge early into one trunk.
  double build(Tree tree, float onward_weight);

  /// Takes the load of a tree that build() made off the links.
  double remove(Tree tree);

  /// Like build(), but starts from any complete tree whose load is on the links, and changes an
  /// entry only to shorten a route or for a clear gain.
  double improve(Tree tree);

 private:
  void find_cheapest(float onward_weight);
  bool worth_keeping(Vertex vertex, std::uint8_t place, Choice best) const;
  template <bool kSparing>
  double choose(Tree tree);
  void remove_any(Tree tree);

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  LinkCosts& costs_;
  const RoutePlan* plan_ = nullptr;
  Vertex home_ = kNone;
  std::vector<std::uint32_t> hosts_;
  std::vector<std::uint32_t> flow_;
  std::vector<std::uint32_t> distance_;
  std::vector<std::uint8_t> bound_down_;
  std::vector<float> onward_;
  std::vector<Cheapest> cheapest_;  // in the order of the plan
};

}  // namespace weft::routing
