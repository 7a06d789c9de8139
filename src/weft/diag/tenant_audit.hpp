#pragma once

#include "weft/diag/chart.hpp"
#include "weft/policy/port_policy.hpp"

namespace weft::diag {

// `policy` is applied to the chart's topology, so hosts that are down count too.

using Companions = std::map<PKey, std::vector<policy::Party>>;

/// The other host ports and virtual ports that can talk to one of `ports`, by partition.
Companions find_company(const Chart& chart, const policy::PortPolicy& policy,
                        const fabric::VirtualAdapters& adapters,
                        std::span<const policy::Party> ports);

/// A computer in two partitions, each of which has a computer that the other lacks. One that is in
/// its tenant's and in a storage partition that all of that tenant share is no such thing.
struct Bridge {
  PortRef port;  // the computer's first
  std::pair<PKey, PKey> partitions;
};

struct Overlaps {
  std::vector<Bridge> bridges;
  /// By the next larger partition, those that lie wholly within it. It is shared, or else a
  /// mistake.
  std::map<PKey, std::set<PKey>> nested;
};

/// The default partition is left aside.
Overlaps find_overlaps(const Chart& chart, const policy::PortPolicy& policy);

}  // namespace weft::diag
