#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/routing/unicast/tree_builder.hpp"

namespace weft::routing {

/// Makes the first trees for the hosts of one switch. Each is a copy of one sketch, changed so that
/// its routes merge into one trunk, as on a well-routed fat tree. This touches few links, and
/// leaves little to refine in a regular fabric.
class TrunkBuilder {
 public:
  TrunkBuilder(const SwitchGraph& graph, const SwitchOrder& order, LinkCosts& costs);

  /// Fills `trees`, which lie end to end, and adds their load. `builder` must use that plan.
  void build(const RoutePlan& plan, Vertex home, TreeBuilder& builder,
             std::span<std::uint8_t> trees);

 private:
  /// A neighbour, as the trunk sees it. These are small, since each tree looks at many.
  struct Branch {
    Vertex vertex;
    std::uint8_t first_place;  // of its cables to the trunk
    std::uint8_t cables;
    bool down;  // from there to the trunk
    bool climbs : 1;
    bool spreads : 1;
  };

  void attract(Vertex trunk, bool trunk_goes_down, std::uint8_t* tree);
  LinkIndex cheapest_cable(Branch branch) const;
  void add_flows(const std::uint8_t* tree);
  void add_load_of_quiet_leaves(std::span<const std::uint8_t> trees);

  const SwitchGraph& graph_;
  LinkCosts& costs_;
  std::vector<Branch> branches_;
  std::vector<std::uint32_t> first_branch_;
  std::vector<std::uint16_t> far_;  // by link
  /// Whether a switch has hosts and no parallel cables. No trunk asks what its links cost.
  std::vector<bool> is_quiet_leaf_;

  // For one home.
  Vertex home_ = kNone;
  std::vector<std::uint8_t> sketch_;
  std::vector<Vertex> quiet_leaves_;
  std::vector<Vertex> other_leaves_;
  std::vector<std::uint32_t> standing_;  // twice the distance, plus 1 if bound to go down

  // For one tree.
  std::vector<std::uint32_t> unattracted_;  // as standing_, or else 0
  std::vector<std::uint32_t> flow_;
  std::vector<std::vector<Vertex>> with_flow_;  // by distance
};

}  // namespace weft::routing
