#pragma once

#include <cstdint>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/port_groups.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::verify {

/// How well tables spread the traffic between hosts, to their base LIDs. Every link counts alike,
/// whatever its rate, except in `weighted_bandwidth`.
struct Quality {
  /// Host pairs whose route takes one direction of a link between switches: most, and mean.
  std::uint64_t max_link_load = 0;
  double mean_link_load = 0;
  PortRef busiest_exit;  // false if no route takes such a link

  /// The length of the routes that arrive, over that of the shortest paths.
  double stretch = 1;

  /// The mean share of line rate that a flow gets when each host sends to one other, chosen at
  /// random with a fixed seed: 1 over the flows on its busiest link, or 0 if its route is lost.
  double bandwidth = 1;

  /// The same, but each link shares out its own rate, the hosts' cables included. Line rate is the
  /// median of the hosts', which also stands in for any rate that is not known.
  double weighted_bandwidth = 1;

  friend bool operator==(const Quality&, const Quality&) = default;
};

Quality measure_quality(const Topology& topology, const ForwardingTables& tables,
                        Lid unjudged = {});

/// As Quality::bandwidth, but at each switch a packet takes the least loaded port of its group.
double measure_adaptive_bandwidth(const Topology& topology, const ForwardingTables& tables,
                                  const fabric::PortGroups& groups);

}  // namespace weft::verify
