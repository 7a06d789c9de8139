#pragma once

#include <cstddef>

#include "weft/diag/findings.hpp"

namespace weft::diag {

/// How many host ports would lose their way to `manager` without a switch (port 0) or a cable.
std::size_t count_hosts_behind(const Chart& chart, PortRef part, PortRef manager);

/// "the switch leaf3", or "the cable from leaf3 port 12 to node17"
std::string name_part(const Chart& chart, const Place& part);

Finding describe_drained(const Chart& chart, const Place& part, PortRef manager);

}  // namespace weft::diag
