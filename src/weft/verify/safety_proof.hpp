#pragma once

#include <optional>

#include "weft/verify/turns.hpp"

namespace weft::verify {

/// The turns of all entries, if each LID's own switch delivers it and every other switch passes it
/// to a switch. That takes one look at each entry and at the entry after it, in any order.
///
/// If these turns form no cycle, the tables are safe. A packet that never arrived would take some
/// channel twice, which is a cycle of turns. So every packet arrives.
///
/// Every destination must have LIDs of its own.
std::optional<Turns> prove_passed_on(const SwitchGraph& graph, const ForwardingTables& tables);

}  // namespace weft::verify
