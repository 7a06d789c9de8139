#include "weft/diag/census.hpp"

#include "weft/verify/switch_graph.hpp"

namespace weft::diag {

Census take_census(const Topology& topology) {
  Census census{.switches = topology.switches().size(),
                .parts = verify::SwitchGraph(topology, {}).islands().size()};
  for (NodeIndex index = 0; index < topology.nodes().size(); ++index) {
    const fabric::Node& node = topology.node(index);
    for (const PortRef near : topology.sockets(index)) {
      const PortRef far = topology.port(near).peer;
      if (!far) continue;
      if (!node.is_switch()) ++(node.is_host() ? census.hosts : census.aggregation_nodes);
      if (far < near) continue;
      ++census.cables;
      if (!node.is_switch() && !topology.node(far.node).is_switch()) ++census.parts;
    }
  }
  return census;
}

}  // namespace weft::diag
