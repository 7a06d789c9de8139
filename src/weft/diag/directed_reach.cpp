#include "weft/diag/directed_reach.hpp"

#include <vector>

#include "weft/wire/smp.hpp"

namespace weft::diag {
namespace {

struct HopCounts {
  std::vector<std::uint32_t> hops;  // by node; kNone if it is not reached
  NodeIndex farthest = 0;
};

HopCounts count_hops_from(const Topology& topology, NodeIndex start) {
  std::vector<std::uint32_t> hops(topology.nodes().size(), fabric::kNone);
  std::vector<NodeIndex> queue{start};
  hops[start] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeIndex node = queue[next];
    if (node != start && !topology.node(node).is_switch()) continue;
    for (const fabric::Port& port : topology.ports(node)) {
      if (!port.peer || hops[port.peer.node] != fabric::kNone) continue;
      hops[port.peer.node] = hops[node] + 1;
      queue.push_back(port.peer.node);
    }
  }
  return {std::move(hops), queue.back()};
}

}  // namespace

// A node that is too far from one switch rules out all others that it is as far from.
bool is_within_directed_reach(const Topology& topology) {
  constexpr std::uint32_t kReach = wire::DirectedPath::kMaxHops;
  std::vector<bool> is_ruled_out(topology.nodes().size());
  for (const NodeIndex candidate : topology.switches()) {
    if (is_ruled_out[candidate]) continue;
    const HopCounts out = count_hops_from(topology, candidate);
    if (out.hops[out.farthest] <= kReach) return true;
    const HopCounts back = count_hops_from(topology, out.farthest);
    for (const NodeIndex other : topology.switches()) {
      if (back.hops[other] > kReach && back.hops[other] != fabric::kNone)
        is_ruled_out[other] = true;
    }
  }
  return topology.switches().empty();
}

}  // namespace weft::diag
