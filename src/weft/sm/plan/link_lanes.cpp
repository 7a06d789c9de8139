#include <algorithm>

#include "weft/sm/apply/port_settings.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {

fabric::LaneMap lanes_on_offer(const discover::Snapshot& snapshot, const Settings& settings,
                               unsigned wanted) {
  if (wanted < 2) return {};
  const Topology& topology = snapshot.topology;
  const Inventory& inventory = snapshot.inventory;
  std::vector<std::uint8_t> lanes(topology.port_count(), 1);
  for (const NodeIndex node : topology.switches()) {
    if (!inventory.port({node, 0}).info.has(wire::capability::kSlMapping)) continue;
    for (const PortRef near : topology.sockets(node)) {
      const PortRef far = topology.port(near).peer;
      const fabric::PortRecord& port = inventory.port(near);
      if (!far || port.lane_tables_refused || port.refuses(fabric::Extra::new_link_settings))
        continue;
      const wire::DataLanes agreed =
          agreed_lanes(port.info, inventory.port(far).info, settings.max_lanes);
      // A lane with no place in the arbitration table would never get to send.
      lanes[topology.index_of(near)] =
          std::min<unsigned>({wanted, count_of_lanes(agreed), port.info.vl_arbitration_low_cap()});
    }
  }
  return lanes_by_input(topology, lanes);
}

}  // namespace weft::sm
