#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "weft/routing/router.hpp"
#include "weft/routing/switch_graph.hpp"
#include "weft/routing/switch_order.hpp"

namespace weft::routing {

/// An intact fat tree of any height, with equal links and nowhere fewer going up than down.
/// The switches of a tier are alike, down to the number of their hosts.
/// Its routes to hosts need no search, and no two flows of a shift pattern share a link.
///
/// The hosts take turns at the uplinks, in the order of the cabling. Those that one uplink leads
/// into the same *plane* of the next tier take turns again there.
class FatTree {
 public:
  static std::optional<FatTree> recognise(const SwitchGraph& graph);

  /// One that allows every shortest route to a host.
  SwitchOrder order() const;
  bool is_allowed_by(const SwitchOrder& order) const;

  /// Routes every LID of every host, and adds their load.
  void route_hosts(Routes& routes) const;

 private:
  struct Switch {
    Vertex first_leaf = 0;  // of those below it
    Vertex end_leaf = 0;
    Vertex plane = kNone;            // the first switch of the top tier that is above it
    std::vector<LinkIndex> uplinks;  // the n-th leads to the same plane throughout a plane
  };

  struct Tier {
    // Of each of its switches.
    std::size_t uplinks = 0;
    std::size_t downlinks = 0;  // hosts included
    std::uint32_t hosts_below = 0;

    std::map<Vertex, Vertex> models;  // a switch of each plane
  };

  /// One LID of each host, and the way that is chosen for it.
  struct Turns;

  explicit FatTree(const SwitchGraph& graph) : graph_(graph), switches_(graph.size()) {}

  bool is_in_tiers();
  bool find_leaves_below();
  bool find_planes();
  Turns take_turns(std::uint8_t offset, std::size_t spared_uplinks) const;
  bool are_far_apart(const Turns& turns) const;
  std::size_t uplinks_to_spare() const;
  void fill_table(Vertex vertex, const Turns& turns, std::span<PortNumber> row) const;
  void add_load(Vertex vertex, const Turns& turns, std::span<std::uint32_t> load) const;

  std::uint32_t top_tier() const { return graph_.tier(graph_.size() - 1); }
  const Switch& above(LinkIndex uplink) const { return switches_[graph_.link(uplink).far]; }

  const SwitchGraph& graph_;
  std::vector<Switch> switches_;  // by Vertex
  std::vector<Tier> tiers_;
};

}  // namespace weft::routing
