#pragma once

#include <span>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/routing/graph/switch_graph.hpp"

namespace weft::routing {

/// Tells the table entries that hosts rely on from those that only a switch's own packets take.
class HostTraffic {
 public:
  /// Unseen hosts may send into the switch ports `inlets`.
  HostTraffic(const Topology& topology, const SwitchGraph& graph, std::span<const PortRef> inlets);

  const SwitchGraph& graph() const { return graph_; }

  /// By Vertex: whether a host's packet for `lid` passes there under `tables`, and arrives. It
  /// arrives if it leaves the switches where it would under `wanted`.
  std::vector<bool> switches_passed(const ForwardingTables& tables, const ForwardingTables& wanted,
                                    Lid lid) const;

  /// The same, where a packet arrives only at the port of `destination`.
  std::vector<bool> switches_passed(const ForwardingTables& tables,
                                    const Destination& destination) const;

 private:
  std::vector<bool> follow(const ForwardingTables& tables, Lid lid, const auto& is_end) const;

  const SwitchGraph& graph_;
  std::vector<Vertex> sources_;
};

}  // namespace weft::routing
