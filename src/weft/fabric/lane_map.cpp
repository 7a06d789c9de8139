#include "weft/fabric/lane_map.hpp"

#include <algorithm>

namespace weft::fabric {
namespace {

unsigned count_data_lanes(std::span<const wire::SlToVlTable> tables) {
  unsigned count = 1;
  for (const wire::SlToVlTable& table : tables) {
    for (std::size_t sl = 0; sl < wire::SlToVlTable::kEntries; ++sl) {
      if (table.entry(sl) < kMostLanes) count = std::max(count, table.entry(sl) + 1U);
    }
  }
  return count;
}

}  // namespace

LaneMap::LaneMap(const Topology& topology) {
  for (const NodeIndex node : topology.switches()) {
    const std::size_t ports = topology.ports(node).size();
    switches_.push_back({ports, std::vector<wire::SlToVlTable>(ports * ports)});
  }
}

unsigned LaneMap::lanes_used() const {
  unsigned count = 1;
  for (const Switch& each : switches_) count = std::max(count, count_data_lanes(each.tables));
  return count;
}

unsigned LaneMap::lanes_used(SwitchIndex index, PortNumber output) const {
  return count_data_lanes({&table(index, 0, output), switches_[index].ports});
}

LaneMap lanes_by_input(const Topology& topology, std::span<const std::uint8_t> lanes) {
  LaneMap map(topology);
  for (const NodeIndex node : topology.switches()) {
    std::vector<PortNumber> trunks;
    for (const PortRef end : topology.sockets(node)) {
      if (topology.is_trunk(end)) trunks.push_back(end.number);
    }
    for (const PortNumber output : trunks) {
      const unsigned count = lanes[topology.index_of({node, output})];
      if (count < 2) continue;
      for (const PortNumber input : trunks) {
        if (input == output) continue;
        // Nothing comes back from the output, so the ports above it close the gap.
        const unsigned lane = 1 + (input - (input > output ? 1 : 0)) % (count - 1);
        map.table(topology.node(node).switch_index, input, output).bytes.fill(lane << 4U | lane);
      }
    }
  }
  return map;
}

LaneMap lanes_by_input(const Topology& topology, unsigned lanes) {
  if (lanes < 2) return {};
  return lanes_by_input(topology, std::vector<std::uint8_t>(topology.port_count(), lanes));
}

}  // namespace weft::fabric
