#include "weft/discover/read_lanes.hpp"

#include <memory>

namespace weft::discover {
namespace {

struct LaneReading {
  fabric::LaneMap lanes;
  std::set<PortRef> unread;
};

void read_lanes_to(Courier& courier, const Snapshot& snapshot, PortRef exit, LaneReading& reading) {
  const fabric::Node& node = snapshot.topology.node(exit.node);
  for (unsigned input = 0; input <= node.port_count; ++input) {
    if (input != 0 && !snapshot.topology.ports(exit.node)[input].peer) continue;
    wire::SlToVlTable& table = reading.lanes.table(node.switch_index, input, exit.number);
    courier.get<wire::SlToVlTable>(agent_of(snapshot.inventory, exit),
                                   wire::SlToVlTable::modifier(input, exit.number),
                                   [&table, &reading, exit](const auto& reply) {
                                     if (reply) table = *reply;
                                     if (!reply) reading.unread.insert(exit);
                                   });
  }
}

}  // namespace

void read_lane_tables(Courier& courier, const Snapshot& snapshot,
                      std::function<void(fabric::LaneMap)> done, std::set<PortRef> only) {
  const Topology& topology = snapshot.topology;
  const auto reading = std::make_shared<LaneReading>(LaneReading{fabric::LaneMap(topology)});
  courier.for_each(
      topology.switches().size(), [&, reading, only = std::move(only)](std::size_t index) {
        const NodeIndex node = topology.switches()[index];
        if (!snapshot.inventory.answers({node, 0})) return;
        for (const PortRef exit : topology.sockets(node)) {
          const PortRef far = topology.port(exit).peer;
          if (far && topology.node(far.node).is_switch() && (only.empty() || only.contains(exit)) &&
              snapshot.inventory.port(exit).info.operational_vls() > wire::DataLanes::one) {
            read_lanes_to(courier, snapshot, exit, *reading);
          }
        }
      });
  courier.then([&topology, reading, done = std::move(done)] {
    for (const PortRef exit : reading->unread) {
      const fabric::Node& node = topology.node(exit.node);
      for (unsigned input = 0; input <= node.port_count; ++input) {
        reading->lanes.table(node.switch_index, input, exit.number) = {};
      }
    }
    done(std::move(reading->lanes));
  });
}

}  // namespace weft::discover
