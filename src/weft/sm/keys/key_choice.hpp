#pragma once

#include <span>

#include "weft/discover/snapshot.hpp"
#include "weft/sm/state/key_ring.hpp"

namespace weft::sm {

/// The scheme that a new master gives to ports. It is the present one, unless other managers still
/// have `others`: a change would lock them out, so the fabric stays as it is.
KeyScheme choose_scheme(const KeyRing& ring, const discover::Snapshot& snapshot,
                        std::span<const KeyFingerprint> others);

/// For a standby: an endport without a key takes any, and is about to get the present one.
void expect_present_keys(const KeyRing& ring, discover::Snapshot& snapshot);

/// The key of the switch or the local port that a directed route led to, if it is known.
std::optional<Secret> key_along(const KeyRing& ring, const Inventory& inventory,
                                const wire::DirectedPath& path);

}  // namespace weft::sm
