#pragma once

#include <cstdint>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/verify/switch_graph.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::verify {

/// The channel dependency graph over all lanes. A packet may have any SL, and changes its lane at
/// each switch as the SL-to-VL table for its input and output says.
class LaneWaits {
 public:
  /// The graph and the map, which is not empty, must outlive this.
  LaneWaits(const Topology& topology, const SwitchGraph& graph, const fabric::LaneMap& lanes);

  /// Adds the routes that arrive: those between hosts, or all.
  void add_routes(const ForwardingTables& tables, bool hosts_only);

  // A packet for `lid` takes the channels `first` and `second`, both between switches. It came by
  // the channel `before`, or from any endport of the switch.
  void add_passing(Channel before, Channel first, Channel second, Lid lid);
  void add_entering(Channel first, Channel second, Lid lid, bool hosts_only = false);

  /// A short cycle; empty if there is none at all.
  std::vector<LoopHop> find_cycle() const;

 private:
  /// A lane of a channel.
  using Queue = std::uint32_t;

  struct Wait {
    Queue on;
    Lid lid;
  };
  struct Ends {
    PortRef exit;
    SwitchIndex near = 0;
    PortNumber entry = 0;  // at the far switch
    /// One input port for each table that the switch's hosts, and all its endports, have for it.
    std::vector<PortNumber> host_inputs;
    std::vector<PortNumber> endport_inputs;
    std::vector<bool> is_added;  // by the exit at the far switch, and then the input
  };

  void list_inputs(const Topology& topology, Ends& ends) const;
  void add(PortNumber input, Channel first, Channel second, Lid lid);

  const SwitchGraph* graph_;
  const fabric::LaneMap* lanes_;
  std::vector<Ends> ends_;                // by channel
  std::vector<std::vector<Wait>> waits_;  // by queue
};

}  // namespace weft::verify
