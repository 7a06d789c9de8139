#pragma once

#include <optional>
#include <span>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/lanes/wait_graph.hpp"

namespace weft::routing {

inline Vertex near_end(const SwitchGraph& graph, LinkIndex link) {
  return graph.link(graph.link(link).back).far;
}

Exits read_exits(const SwitchGraph& graph, const ForwardingTables& tables, Lid lid);

/// The switches, each after the next on its route. Those on a forwarding loop are left out.
std::vector<Vertex> from_ends_outwards(const SwitchGraph& graph, const Exits& exits);

/// Counts the waits between lanes that routes cause, and refuses those that would close a cycle.
class RouteWaits {
 public:
  /// Three links in a row: the first two decide a packet's lane, and the last two the lane that it
  /// waits for. Those past the end of the route are kNone.
  struct Hops {
    LinkIndex first;
    LinkIndex second;
    LinkIndex third;
  };

  /// `lanes` is a map of lanes_by_input().
  RouteWaits(const SwitchGraph& graph, const fabric::LaneMap& lanes);

  /// The start of the route that takes `link` and then follows `exits`.
  Hops hops(LinkIndex link, const Exits& exits) const {
    const LinkIndex second = exits[graph_.link(link).far];
    return {link, second, second == kNone ? kNone : exits[graph_.link(second).far]};
  }

  bool is_new(Hops hops) const { return hops.third != kNone && uses_[passing(hops).index] <= 0; }

  /// Counts one more use, or returns false. Hops that are in use are never refused.
  bool hold(Hops hops);
  void release(Hops hops);

  /// These return whether all has fitted, and hold what does.
  bool hold_all(const Exits& exits);
  bool hold_routes_within(std::span<const LinkIndex> links);

  /// Holds all that packets can meet if a switch changes from its `old` exit to `route` once the
  /// rest of that is written, while the switches before it may still have their old exits. Adds
  /// that to `held`, or holds nothing and returns false.
  bool hold_move(const Exits& old, Hops route, std::vector<Hops>& held);

  /// A refusal is remembered until this is called, although a release may have lifted its cause.
  void forget_refusals();

  // As in WaitGraph.
  void limit_search(std::size_t buffers) { waits_.limit_search(buffers); }
  std::uint64_t steps() const { return waits_.steps(); }

 private:
  struct Use {
    std::size_t index;  // in uses_
    Wait wait;
  };

  Use use(unsigned lane, LinkIndex link, LinkIndex next) const {
    const std::size_t turn = first_turn_[link] + next;
    return {turn * lanes_ + lane, {link * lanes_ + lane, next * lanes_ + turn_lanes_[turn]}};
  }
  Use passing(Hops hops) const {
    return use(turn_lanes_[first_turn_[hops.first] + hops.second], hops.second, hops.third);
  }
  std::optional<Use> entering(Hops hops) const;
  bool add(Use use);
  void remove(Use use);

  const SwitchGraph& graph_;
  unsigned lanes_;
  WaitGraph waits_;
  std::vector<std::uint32_t> first_turn_;  // by the link of arrival, in turn_lanes_
  std::vector<std::uint8_t> turn_lanes_;
  std::vector<bool> has_one_lane_;  // by link
  std::vector<std::int32_t> uses_;  // by turn and the lane before it; negative if refused
};

}  // namespace weft::routing
