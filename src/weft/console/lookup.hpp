#pragma once

// Finds what an operator typed: a name, a node or port GUID or a LID, perhaps followed by ":PORT".
// The name of a computer stands for all its adapters.

#include <string_view>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/diag/chart.hpp"
#include "weft/diag/guests.hpp"

namespace weft::console {

/// At least one. Port 0 stands for a whole node.
Result<std::vector<PortRef>> find_places(const diag::Chart& chart, std::string_view typed);

/// The same, but several only if they are the adapters of one computer. Like find_places(), it
/// needs no more of the chart than its topology.
Result<std::vector<PortRef>> find_node_or_computer(const diag::Chart& chart,
                                                   std::string_view typed);

/// One end of a route: a switch's port 0, or all cabled ports of a computer. At least one.
Result<std::vector<PortRef>> find_endports(const diag::Chart& chart, std::string_view typed);

/// The virtual port with that GUID, or with that LID of its own; false if there is none.
policy::Party find_guest(const diag::Chart& chart, const fabric::VirtualAdapters& adapters,
                         std::string_view typed);

/// A switch, or the first end of a cable.
Result<PortRef> find_switch_or_cable(const diag::Chart& chart, std::string_view typed);

/// False if no port has that LID.
PortRef find_lid(const diag::Chart& chart, Lid lid);

}  // namespace weft::console
