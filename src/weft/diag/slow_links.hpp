#pragma once

#include <string>
#include <vector>

#include "weft/fabric/topology.hpp"

namespace weft::diag {

struct SlowLink {
  PortRef end;  // on a switch
  wire::LinkRate usual;
  std::size_t peers = 0;  // links like it that run at the usual rate
};

/// The links that run below their peers, slowest first. Peers join the same two models of device,
/// so an older adapter is not blamed for its age, and share a switch if any do. A link that has no
/// such peer is reported only if it is narrower than is usual for links to nodes of its kind.
/// The peers of a link on a split port are on split ports too.
std::vector<SlowLink> find_slow_links(const Topology& topology);

/// "4xHDR (200 Gb/s)"
std::string with_gbps(wire::LinkRate rate);

/// "leaf3 port 12 to node17 runs at 1xSDR (2.5 Gb/s); 17 links like it run at 4xHDR (200 Gb/s)"
std::string describe(const SlowLink& link, const Topology& topology);

}  // namespace weft::diag
