#pragma once

// Who is in which partition is only for the manager's owner, so the page does not serve these.

#include "weft/console/exchange.hpp"
#include "weft/console/view.hpp"

namespace weft::console {

/// `weft partition list`. A standby answers too.
Answer answer_partitions(const View& view, const Request& request);

/// `weft partition audit`: the hosts that join two tenants; with node=HOST, who can reach that one.
Answer answer_audit(const View& view, const Request& request);

}  // namespace weft::console
