#include "weft/fabric/delta.hpp"

#include <algorithm>
#include <numeric>

#include "weft/fabric/subnet.hpp"

namespace weft::fabric {

Extent::Extent(const Topology& topology)
    : nodes(topology.nodes().size()),
      switches(topology.switches().begin(), topology.switches().end()),
      endports(topology.endports().begin(), topology.endports().end()) {
  std::iota(nodes.begin(), nodes.end(), 0);
}

Extent::Extent(const Topology& topology, std::vector<NodeIndex> some) : nodes(std::move(some)) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  for (const NodeIndex node : nodes) {
    if (topology.node(node).is_switch()) switches.push_back(node);
    for (const PortRef port : topology.sockets(node, 0)) {
      if (topology.is_endport(port)) endports.push_back(port);
    }
  }
}

std::optional<std::vector<PortRef>> lost_trunks(const Topology& before, const Topology& after) {
  if (!after.has_nodes_of(before) ||
      !std::ranges::equal(before.absent_hosts(), after.absent_hosts()))
    return std::nullopt;
  std::vector<PortRef> lost;
  for (const NodeIndex node : after.edited_since(before)) {
    for (const PortRef end : after.sockets(node, 0)) {
      const Port& was = before.port(end);
      const Port& is = after.port(end);
      if (was.guid != is.guid || was.lid != is.lid || was.lmc != is.lmc) return std::nullopt;
      if (was.peer == is.peer && (!is.peer || was.rate == is.rate)) continue;
      if (is.peer || !before.is_trunk(end)) return std::nullopt;
      lost.push_back(end);
    }
  }
  return lost;
}

std::vector<PortRef> gained_trunks(const Topology& before, const Topology& after) {
  std::vector<PortRef> gained;
  for (const NodeIndex node : after.switches()) {
    for (const PortRef end : after.sockets(node)) {
      if (!after.is_trunk(end)) continue;
      const PortRef was = before.find({after.node(node).guid, end.number});
      const bool is_old = was && before.is_trunk(was) &&
                          before.port(was).rate == after.port(end).rate &&
                          before.node(before.port(was).peer.node).guid ==
                              after.node(after.port(end).peer.node).guid;
      if (!is_old) gained.push_back(end);
    }
  }
  return gained;
}

bool keeps_endports(const Subnet& before, const Subnet& after) {
  if (!lost_trunks(*before.topology, *after.topology)) return false;
  const Extent edited(*after.topology, after.inventory.nodes.edited_since(before.inventory.nodes));
  return std::ranges::all_of(edited.endports, [&](PortRef ref) {
    return essentials_of(before.inventory.port(ref).info) ==
           essentials_of(after.inventory.port(ref).info);
  });
}

Topology without_cables(const Topology& topology, std::span<const PortRef> ends) {
  TopologyBuilder builder(topology);
  for (const PortRef end : ends) builder.disconnect(end);
  return std::move(builder).build();
}

}  // namespace weft::fabric
