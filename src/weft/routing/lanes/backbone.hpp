#pragma once

#include <vector>

#include "weft/routing/graph/switch_graph.hpp"

namespace weft::routing {

/// The routes of all switches to one: by Vertex, the link to leave by, or kNone.
using Exits = std::vector<LinkIndex>;

/// A spanning tree of each part of the fabric. Routes over several lanes leave room for every route
/// within it, so it can carry multicast, and any route that has no other way.
///
/// It depends on the cabling alone, so all managers agree on it, and a lost cable changes little.
class Backbone {
 public:
  explicit Backbone(const SwitchGraph& graph);

  bool has(LinkIndex link) const { return has_[link]; }
  /// Both directions of each cable.
  std::vector<LinkIndex> links() const;

  /// Each switch comes after its parent.
  const std::vector<Vertex>& sequence() const { return sequence_; }

  Exits exits_to(Vertex home) const;

 private:
  const SwitchGraph& graph_;
  std::vector<Vertex> sequence_;
  std::vector<Vertex> root_;
  Exits to_parent_;
  std::vector<bool> has_;
};

/// The topology without those cables between switches that are not in its backbone.
Topology backbone_cabling(const Topology& topology);

/// Both ends of each cable of the backbone of `topology` that was also in that of `previous`.
/// Multicast goes on over these while the routes change.
std::vector<PortRef> lasting_backbone(const Topology& previous, const Topology& topology);

/// The links that leave by those of `ports` that are trunks.
std::vector<LinkIndex> links_at(const Topology& topology, const SwitchGraph& graph,
                                std::span<const PortRef> ports);

}  // namespace weft::routing
