#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// The LID of each port GUID seen so far, present or not.
using KnownLids = tsl::robin_map<Guid, Lid>;

struct LidRules {
  Lid limit = kLastUnicastLid;
  std::uint8_t host_lmc = 0;
  /// Whether traffic may be flowing to an endport's present LID. By default none is.
  std::function<bool(PortRef)> is_running;
  /// In use by ports that are not in the topology. They go last, like those of absent ports.
  std::vector<Lid> unseen;
};

/// Gives every endport a LID of its own, in the order of endports(). Where ports compete, claims
/// count in this order: the LID that a running port has; the LID that a port is known by, unless
/// it now has a valid one that nobody else is known by; then the lowest that nobody is known by.
/// The LIDs of absent ports go last. Fails if there are more endports than LIDs.
Result<std::vector<Lid>> assign_lids(const Topology& topology, const KnownLids& known = {},
                                     const LidRules& rules = {});

}  // namespace weft::fabric
