#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "weft/fabric/lane_map.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/lanes/wait_graph.hpp"

namespace weft::routing {

/// Makes the routes to one LID after another, such that all of them together, and the backbone's,
/// cause no cycle of waits among the lanes. A tree's waits are held until it is released.
class LaneTrees {
 public:
  /// `lanes` is a map of lanes_by_input().
  LaneTrees(const SwitchGraph& graph, const fabric::LaneMap& lanes, const Backbone& backbone);

  /// Those of `exits`, which may be anything, that arrive and fit in.
  Exits keep(Vertex home, const Exits& exits);

  /// A route from every switch that is cabled to `home`: by `preferred`, which may be empty, where
  /// that fits in, and else the cheapest that does. A switch with no way left goes by `fallback`,
  /// which must be complete and held.
  Exits grow(Vertex home, const Exits& preferred, const Exits& fallback);

  void release(const Exits& exits);

  /// What the routes from all hosts would cost, given the load of the other trees.
  double cost(const Exits& exits) const;
  /// `times` is 1 or -1.
  void add_load(const Exits& exits, int times);
  std::uint32_t load(LinkIndex link) const { return load_[link]; }

  /// Each new wait takes choices from later routes. This is its price, in hops.
  void set_price_of_new_wait(float hops) { price_of_new_wait_ = hops; }

  /// As in WaitGraph.
  std::uint64_t steps() const { return steps_ + waits_.steps(); }

 private:
  using Offer = std::pair<float, LinkIndex>;

  /// The waits that a link adds to the route of the switch that it leads to.
  struct NewWaits {
    std::optional<Wait> entering;
    std::optional<Wait> passing;
  };

  Buffer buffer(LinkIndex arrival, LinkIndex exit) const;
  NewWaits waits_of(LinkIndex link, LinkIndex second, LinkIndex third) const;
  NewWaits waits_of(LinkIndex link, const Exits& exits) const;
  bool hold(const NewWaits& added);
  void hold_backbone();
  float hop_cost(LinkIndex link) const;
  bool settle(LinkIndex link);
  void start(Vertex home, const Exits& given);
  void spread();

  const SwitchGraph& graph_;
  const Backbone& backbone_;
  WaitGraph waits_;
  std::vector<std::uint32_t> first_turn_;  // by the link of arrival, in turn_lanes_
  std::vector<std::uint8_t> turn_lanes_;
  std::vector<bool> has_one_lane_;  // by link
  std::vector<std::uint32_t> load_;
  float hops_per_route_;
  float price_of_new_wait_ = 0;
  std::uint64_t steps_ = 0;
  std::size_t trees_grown_ = 0;

  // The tree in the making.
  Exits exits_;
  std::vector<float> onward_;  // by Vertex; negative until it is settled
  std::vector<Vertex> settled_;
  std::vector<Offer> offers_;
};

}  // namespace weft::routing
