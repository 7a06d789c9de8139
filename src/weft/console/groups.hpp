#pragma once

#include "weft/console/exchange.hpp"
#include "weft/console/view.hpp"
#include "weft/fabric/multicast_groups.hpp"

namespace weft::console {

/// Lists the multicast groups; with group=MGID or group=MLID, only those, and their members.
/// It leaves out their Q_Keys.
Answer answer_groups(const View& view, fabric::MulticastGroups groups, const Request& request);

}  // namespace weft::console
