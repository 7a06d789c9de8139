#include "weft/routing/graph/host_traffic.hpp"

namespace weft::routing {

HostTraffic::HostTraffic(const Topology& topology, const SwitchGraph& graph,
                         std::span<const PortRef> inlets)
    : graph_(graph), sources_(graph.leaves()) {
  for (const PortRef inlet : inlets) sources_.push_back(graph.find(topology.node(inlet.node).guid));
}

std::vector<bool> HostTraffic::follow(const ForwardingTables& tables, Lid lid,
                                      const auto& is_end) const {
  std::vector<bool> is_passed(graph_.size());
  if (!is_unicast(lid)) return is_passed;
  if (const Destination* to = graph_.destination(lid); to != nullptr && !to->is_host)
    return is_passed;
  std::vector<bool> is_followed(graph_.size());
  std::vector<Vertex> trail;
  for (Vertex at : sources_) {
    bool arrives = false;
    for (trail.clear(); !is_followed[at];) {
      is_followed[at] = true;
      trail.push_back(at);
      const PortNumber port = tables.output_port(graph_.switch_index(at), lid);
      const LinkIndex link = graph_.link_at(at, port);
      if (link != kNone) {
        at = graph_.link(link).far;
      } else {
        arrives = is_end(at, port);
      }
    }
    if (!arrives && !is_passed[at]) continue;
    for (const Vertex vertex : trail) is_passed[vertex] = true;
  }
  return is_passed;
}

std::vector<bool> HostTraffic::switches_passed(const ForwardingTables& tables,
                                               const ForwardingTables& wanted, Lid lid) const {
  return follow(tables, lid, [&](Vertex at, PortNumber port) {
    return port != fabric::kNoRoute && port == wanted.output_port(graph_.switch_index(at), lid);
  });
}

std::vector<bool> HostTraffic::switches_passed(const ForwardingTables& tables,
                                               const Destination& destination) const {
  return follow(tables, destination.lid, [&](Vertex at, PortNumber port) {
    return at == destination.home && port == destination.port;
  });
}

}  // namespace weft::routing
