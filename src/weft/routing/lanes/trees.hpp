#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "weft/routing/lanes/route_waits.hpp"

namespace weft::routing {

/// Makes the routes to one LID after another, such that all of them together, and the backbone's,
/// cause no cycle of waits among the lanes. A tree's waits are held until it is released.
class LaneTrees {
 public:
  /// `lanes` is a map of lanes_by_input(). With `multicast_links`, the trees replace running ones,
  /// while multicast crosses those links. They then keep to what move_on_lanes() can write with no
  /// pause, unless that leaves a switch without a way.
  LaneTrees(const SwitchGraph& graph, const fabric::LaneMap& lanes, const Backbone& backbone,
            const std::optional<std::vector<LinkIndex>>& multicast_links);

  /// For all routes that are in the switches and arrive.
  void note_running(const Exits& running) { move_->hold_all(running); }
  /// Then decides which give way to the backbone. Those in `spared` are the last to.
  void make_room(std::span<const Exits> spared);
  /// Those of the running routes that fit in.
  Exits keep(Vertex home, const Exits& running);

  /// A route from every switch that is cabled to `home`: by `preferred`, which may be empty, where
  /// that fits in, and else the cheapest that does. A switch with no way left goes by `fallback`,
  /// which must be complete and held, or if that is empty by the backbone. `running` is what keep()
  /// was given, or empty if those routes may be paused.
  Exits grow(Vertex home, const Exits& preferred, Exits fallback, const Exits& running);

  /// Whether a tree has had to disregard the routes that it replaces.
  bool may_need_pause() const { return may_need_pause_; }

  /// Takes back the tree that was grown last.
  void discard();
  void release(const Exits& exits);

  /// What the routes from all hosts would cost, given the load of the other trees.
  double cost(const Exits& exits) const;
  /// `times` is 1 or -1.
  void add_load(const Exits& exits, int times);
  std::uint32_t load(LinkIndex link) const { return load_[link]; }

  /// Gives refused waits another chance. Each new wait takes choices from later routes, so it has a
  /// price, in hops.
  void begin_pass(float price_of_new_wait);

  /// A measure of time that is the same on every machine. A step is a look at one link.
  std::uint64_t steps() const;

 private:
  using Offer = std::pair<float, LinkIndex>;

  void set_load(LinkIndex link, std::uint32_t load);
  std::vector<std::uint32_t> flows(const Exits& exits) const;
  bool hold(LinkIndex link);
  bool settle(LinkIndex link);
  void start(Vertex home, const Exits& given);
  void offer(Vertex near, const Link& out, Offer last);
  void spread();
  bool settle_by_turning(LinkIndex link, LinkIndex turned);
  bool settle_stranded();

  const SwitchGraph& graph_;
  const Backbone& backbone_;
  RouteWaits waits_;
  /// The waits of the running routes, of the new ones, and of every state between. Those of a new
  /// backbone are not among them: multicast does not use it until the routes have moved.
  std::optional<RouteWaits> move_;
  std::vector<LinkIndex> new_in_backbone_;
  bool may_need_pause_ = false;
  std::vector<std::uint32_t> load_;
  std::vector<float> hop_costs_;  // by link
  float hops_per_route_;
  float price_of_new_wait_ = 0;
  std::uint64_t steps_ = 0;

  // The tree in the making.
  Exits exits_;
  Exits running_;  // empty unless it has to fit in move_
  std::vector<RouteWaits::Hops> held_for_move_;
  std::vector<float> onward_;  // by Vertex; negative until it is settled
  std::vector<Vertex> settled_;
  std::vector<Offer> best_offers_;  // by Vertex
  std::size_t offered_ = 0;         // of settled_
  std::size_t distance_ = 0;
  std::vector<Vertex> nearest_;
  std::vector<std::vector<Vertex>> by_distance_;  // the whole hops of their best offer
};

}  // namespace weft::routing
