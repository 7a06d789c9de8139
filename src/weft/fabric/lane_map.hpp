#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/fabric/topology.hpp"
#include "weft/wire/tables.hpp"

namespace weft::fabric {

/// A link has at most this many lanes for data. A packet that is mapped to the next is dropped.
inline constexpr std::uint8_t kMostLanes = 15;

/// The SL-to-VL tables of the switches of one Topology, one for each input and output port.
/// An empty map stands for any tables at all, or for a single lane.
class LaneMap {
 public:
  LaneMap() = default;
  /// With everything on lane 0.
  explicit LaneMap(const Topology& topology);

  bool empty() const { return switches_.empty(); }

  const wire::SlToVlTable& table(SwitchIndex index, PortNumber input, PortNumber output) const {
    return switches_[index].tables[output * switches_[index].ports + input];
  }
  wire::SlToVlTable& table(SwitchIndex index, PortNumber input, PortNumber output) {
    return switches_[index].tables[output * switches_[index].ports + input];
  }

  /// One more than the highest data lane of any table, or of those for one output port.
  unsigned lanes_used() const;
  unsigned lanes_used(SwitchIndex index, PortNumber output) const;

  friend bool operator==(const LaneMap&, const LaneMap&) = default;

 private:
  struct Switch {
    std::size_t ports = 0;  // with port 0
    std::vector<wire::SlToVlTable> tables;

    friend bool operator==(const Switch&, const Switch&) = default;
  };

  std::vector<Switch> switches_;
};

/// The map of docs/lanes.md. On a link between switches, a packet from an endport takes lane 0, and
/// one from another switch takes a lane that follows from the two port numbers, whatever its SL.
/// So a table in use never has to change. `lanes` is by PortIndex.
LaneMap lanes_by_input(const Topology& topology, std::span<const std::uint8_t> lanes);

/// The same, if every link has that many lanes. For one lane, the empty map.
LaneMap lanes_by_input(const Topology& topology, unsigned lanes);

}  // namespace weft::fabric
