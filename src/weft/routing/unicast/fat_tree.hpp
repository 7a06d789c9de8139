#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// An intact fat tree of any height, with equal links and nowhere fewer going up than down.
/// The switches of a tier are alike, down to the number of their sockets for hosts.
/// Its routes to hosts need no search, and no two flows of a shift pattern share a link.
///
/// The hosts take turns at the uplinks, in the order of the cabling. Those that one uplink leads
/// into the same *plane* of the next tier take turns again there. An empty socket keeps its turn.
class FatTree {
 public:
  /// `graph` is that of `topology`, and must outlive the tree.
  static std::optional<FatTree> recognise(const Topology& topology, const SwitchGraph& graph);

  /// One that allows every shortest route to a host.
  std::vector<Guid> order() const;
  bool is_allowed_by(std::span<const Guid> switches) const;

  /// Its sockets include the empty ones, and take turns in the order in which it lists them.
  const SwitchGraph& graph() const { return graph_; }

  /// Routes those of `destinations` that are hosts, and adds their load.
  void route_hosts(std::span<const Destination> destinations, Routes& routes) const;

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

  FatTree(const SwitchGraph& real, std::unique_ptr<const SwitchGraph> filled);

  bool is_in_tiers();
  bool find_leaves_below();
  bool find_planes();
  Turns take_turns(std::uint8_t offset, std::size_t spared_uplinks) const;
  Turns keep_only(const Turns& all, std::uint8_t offset, const std::vector<bool>& is_wanted) const;
  bool are_far_apart(const Turns& turns) const;
  std::size_t uplinks_to_spare() const;
  void fill_table(Vertex vertex, const Turns& turns, std::span<PortNumber> row) const;
  void add_load(Vertex vertex, const Turns& turns, std::span<std::uint32_t> load) const;

  std::uint32_t top_tier() const { return graph_.tier(graph_.size() - 1); }
  const Switch& above(LinkIndex uplink) const { return switches_[graph_.link(uplink).far]; }

  std::unique_ptr<const SwitchGraph> filled_;  // if some sockets are empty
  const SwitchGraph& graph_;                   // in which they count as hosts
  std::vector<std::uint32_t> senders_before_;  // by leaf, and one more: the hosts that there are
  std::vector<Switch> switches_;               // by Vertex
  std::vector<Tier> tiers_;
};

}  // namespace weft::routing
