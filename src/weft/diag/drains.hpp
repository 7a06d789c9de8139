#pragma once

#include <cstddef>

#include "weft/diag/findings.hpp"

namespace weft::diag {

/// How many host ports would lose their way to `manager` without a switch (port 0) or a cable.
std::size_t count_hosts_behind(const Chart& chart, PortRef part, PortRef manager);
/// The same where every cable is in use.
std::size_t count_hosts_behind(const Topology& topology, PortRef part, PortRef manager);

/// "the switch leaf3", or "the cable from leaf3 port 12 to node17"
std::string name_part(const Chart& chart, const Place& part);

/// A warning if routes between hosts cross the part, unless it has hosts of its own.
/// `is_held` if a silent switch may rely on the part.
Finding describe_drained(const Chart& chart, const Place& part, PortRef manager, bool is_held);

/// Whether `part` is a trunk whose two switches are also joined by cables that are not drained.
bool has_detour(const Chart& chart, PortRef part);

}  // namespace weft::diag
