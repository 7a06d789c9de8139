#pragma once

#include <vector>

#include "weft/fabric/forwarding_tables.hpp"

namespace weft::verify {

/// Judges tables of which some, by SwitchIndex, are frozen and may lack routes. No entry at all may
/// be part of a forwarding loop or a credit loop, and each of the other switches must reach every
/// LID at any of them.
bool is_safe_around_frozen(const Topology& topology, const ForwardingTables& tables,
                           const std::vector<bool>& is_frozen);

}  // namespace weft::verify
