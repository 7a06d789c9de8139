#pragma once

#include "weft/verify/switch_graph.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::verify {

/// Follows every route, to count and place those that are lost and to find a credit loop among the
/// others. Fills in all of the Verdict but its `lid_faults`.
Verdict search_for_faults(const Topology& topology, const SwitchGraph& graph,
                          const ForwardingTables& tables);

}  // namespace weft::verify
