#pragma once

#include <vector>

#include "support/random_fabric.hpp"
#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/load.hpp"
#include "weft/fabric/shapes.hpp"

namespace weft::test {

inline fabric::Topology shape(std::string_view description) {
  return numbered(fabric::generate_fabric(description).value());
}

inline fabric::NodeIndex node_called(const fabric::Topology& topology, std::string_view name) {
  return fabric::find_node(topology, name).value();
}

/// Shortest paths, with no thought for deadlock. Among equal ports the LID chooses.
inline fabric::ForwardingTables shortest_routes(const fabric::Topology& topology) {
  fabric::ForwardingTables tables(topology.switches().size(), topology.top_lid());
  for (const fabric::PortRef endport : topology.endports()) {
    const fabric::PortRef home = topology.attachment(endport);
    if (!home) continue;
    std::vector<std::size_t> hops(topology.nodes().size(), SIZE_MAX);
    std::vector<fabric::NodeIndex> queue{home.node};
    hops[home.node] = 0;
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const fabric::Node& node = topology.node(queue[i]);
      std::vector<PortNumber> nearer(i == 0 ? 1 : 0, home.number);
      for (PortNumber number = 1; number <= node.port_count; ++number) {
        const fabric::PortRef peer = topology.port({queue[i], number}).peer;
        if (!peer || !topology.node(peer.node).is_switch()) continue;
        if (hops[peer.node] < hops[queue[i]]) nearer.push_back(number);
        if (hops[peer.node] != SIZE_MAX) continue;
        hops[peer.node] = hops[queue[i]] + 1;
        queue.push_back(peer.node);
      }
      const fabric::Port& port = topology.port(endport);
      for (std::size_t lid = port.lid.value; lid < port.lid.value + (1U << port.lmc); ++lid) {
        tables.mutable_row(node.switch_index)[lid] = nearer[lid % nearer.size()];
      }
    }
  }
  return tables;
}

}  // namespace weft::test
