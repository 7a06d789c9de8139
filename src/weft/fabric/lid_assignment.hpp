#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "weft/base/result.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// The LID of each port GUID seen so far, present or not.
using KnownLids = tsl::robin_map<Guid, Lid>;

/// Gives every endport a LID of its own, no higher than `limit`, in the order of endports().
///
/// A port keeps the LID that it has, unless that is invalid or another port has a better claim.
/// Failing that it gets its known LID back, or else the lowest that no port is known to have.
/// The LIDs of absent ports go last. Fails if there are more endports than LIDs.
Result<std::vector<Lid>> assign_lids(const Topology& topology, const KnownLids& known = {},
                                     Lid limit = kLastUnicastLid);

}  // namespace weft::fabric
