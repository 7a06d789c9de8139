#pragma once

#include <string>
#include <vector>

#include "weft/fabric/inventory.hpp"

namespace weft::diag {

/// A link that runs below the rate that it should have.
struct DegradedLink {
  PortRef end;               // the first
  wire::LinkRate supported;  // by both ends, if that is known
  wire::LinkRate usual;      // among links like it, if they are faster
  std::size_t peers = 0;     // that run at the usual rate
  /// Most links that could run at `supported` are as slow, so the cause is not this cable.
  bool is_common = false;
  /// The end at which the link was told not to train any faster, if it was.
  PortRef limited_end;
  fabric::RateLimit limit = fabric::RateLimit::none;

  wire::LinkRate expected() const {
    return supported.data_gbps() > usual.data_gbps() ? supported : usual;
  }
};

/// The one rule of `weft check` and `weft status`: the links that run below links like them, or
/// below what both their ends support. Only the `inventory` of a live fabric tells that; it may be
/// null. No link is expected to be wider than 4x. The slowest come first.
std::vector<DegradedLink> find_degraded_links(const Topology& topology, const Inventory* inventory);

/// "leaf3 port 12 to node17 runs at 1xSDR (2.5 Gb/s); 17 links like it run at 4xHDR (200 Gb/s)"
std::string describe(const DegradedLink& link, const Topology& topology);
std::string remedy_for(const DegradedLink& link, const Topology& topology);

/// A sentence for each rate at which common links run, with one of them.
std::vector<std::pair<PortRef, std::string>> describe_common(std::span<const DegradedLink> links,
                                                             const Topology& topology);

}  // namespace weft::diag
