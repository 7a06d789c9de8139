#pragma once

#include "weft/fabric/topology.hpp"

namespace weft::diag {

/// A Quantum switch in split mode numbers the halves of each socket: 80 for 40 sockets, or 128 for
/// 64, and one more port for its aggregation node. A socket that is not split has the odd number.
inline bool is_in_split_mode(const fabric::Node& node) {
  const unsigned halves = node.port_count & ~1U;
  return node.is_switch() && (halves == 80 || halves == 128);
}

/// Whether the cabling shows that one end of a link is half of a socket, and so has two lanes only.
inline bool is_split_link(const Topology& topology, PortRef end) {
  const auto is_half = [&](PortRef ref) {
    const fabric::Node& node = topology.node(ref.node);
    if (!is_in_split_mode(node)) return false;
    if (ref.number % 2 == 0) return true;
    return ref.number < node.port_count && !!topology.ports(ref.node)[ref.number + 1].peer;
  };
  const fabric::Port& port = topology.port(end);
  return port.peer && port.rate.width == wire::LinkWidth::x2 &&
         (is_half(end) || is_half(port.peer));
}

}  // namespace weft::diag
