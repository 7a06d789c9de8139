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

/// The links that run below their peers. Peers join the same two models of device, so an older
/// adapter is not blamed for its age. They are those on its switch, or two in three of the whole
/// fabric's. A link that has no peer is reported only if it is narrower than is usual for links to
/// nodes of its kind. The peers of a link on a split port are on split ports too.
std::vector<SlowLink> find_slow_links(const Topology& topology);

/// "4xHDR (200 Gb/s)"
std::string with_gbps(wire::LinkRate rate);

}  // namespace weft::diag
