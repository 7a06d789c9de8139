#pragma once

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/verify/switch_graph.hpp"

namespace weft::verify {

/// Whether every route arrives and no credit loop exists, decided without following any route.
///
/// Suppose that each LID's own switch delivers it, that every other switch passes it to a switch,
/// and that the turns of all these entries form no cycle. A packet that never arrived would take
/// some channel twice, which is a cycle of turns. So every packet arrives. That leaves one look at
/// each entry and at the entry after it, in any order.
///
/// Every destination must have LIDs of its own.
bool prove_safe(const SwitchGraph& graph, const fabric::ForwardingTables& tables);

}  // namespace weft::verify
