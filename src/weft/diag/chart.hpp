#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/diag/degraded_links.hpp"
#include "weft/fabric/fault.hpp"
#include "weft/fabric/subnet.hpp"

namespace weft::diag {

/// A name for each node GUID, already printable().
using NodeNames = tsl::robin_map<Guid, std::string>;

enum class Condition : std::uint8_t { up, slow, drained, unused, down };
inline constexpr std::size_t kConditions = 5;

std::string_view name_of(Condition condition);

using Machine = std::vector<PortRef>;

/// A fabric as its operator thinks of it: what is in use, what is left out, and what has gone.
struct Chart {
  struct NodeFacts {
    Condition condition = Condition::down;
    bool reachable = false;  // by LID, from the manager

    friend bool operator==(NodeFacts, NodeFacts) = default;
  };
  struct PortFacts {
    Condition link = Condition::down;
    wire::PortState state = wire::PortState::down;
    bool drained = false;   // by request, whatever has become of the link
    bool disabled = false;  // this very port

    friend bool operator==(PortFacts, PortFacts) = default;
  };

  /// The subnet's nodes under the subnet's numbers, then those that have gone. Their descriptions
  /// are the names to show.
  Topology topology;
  std::size_t present_nodes = 0;
  std::vector<NodeFacts> nodes;
  std::vector<PortFacts> ports;  // by PortIndex
  std::vector<PortRef> links;    // the first end of each
  std::vector<DegradedLink> degraded;
  bool has_one_trunk_rate = true;
  /// The host ports of each computer.
  std::shared_ptr<const std::vector<Machine>> machines = std::make_shared<std::vector<Machine>>();
  std::optional<std::vector<PortRef>> changed_links;  // if it follows the previous chart
  NodeNames own_descriptions;                         // of the nodes that are shown by another name
  tsl::robin_set<Guid> mapped;                        // those that have it from the node name map

  const PortFacts& facts(PortRef ref) const { return ports[topology.index_of(ref)]; }
  /// Whether the link at a port carries traffic, at whatever rate.
  bool is_in_use(PortRef ref) const { return facts(ref).link <= Condition::slow; }
  bool is_present(NodeIndex node) const { return node < present_nodes; }
  const std::string& own_description(NodeIndex node) const;

  Place place_of(PortRef ref) const { return fabric::place_of(topology, ref); }
  /// False if the chart has no such port.
  PortRef find(const Place& place) const { return topology.find(place); }

  /// The end by which a cable is known: the one on a switch, or the lower of two. A port without a
  /// cable stands for itself.
  PortRef first_end(PortRef ref) const {
    return fabric::first_end(topology, ref, topology.port(ref).peer);
  }
  /// "from leaf3 port 12 to node17"
  std::string cable_name(PortRef end) const {
    return fabric::cable_name(topology, end, topology.port(end).peer);
  }
};

struct ChartInput {
  const fabric::Subnet& subnet;
  const std::vector<bool>& managed;  // by node
  const std::set<Place>& drained;
  const NodeNames& names;
};

/// What `previous` has and the subnet lacks stays, as down, unless its port has another cable now.
Chart draw_chart(const ChartInput& input, const Chart& previous);

/// The same at a cost in proportion to the change, for `previous` drawn from `before`. It declines
/// unless only trunks have been lost or drained.
std::optional<Chart> follow_chart(const ChartInput& input, const Chart& previous,
                                  const ChartInput& before);

/// The host ports that are, or last were, cabled to a switch.
std::size_t count_hosts_on(const Chart& chart, NodeIndex node);

/// The computer that an adapter is in: "node17" for "node17 mlx5_0". Empty if the description is
/// the factory's.
std::string_view machine_name(const fabric::Node& node);

/// What follows that: "mlx5_0".
std::string_view adapter_name(const fabric::Node& node);

/// What people call a node: machine_name(), or "leaf3" for "MF0;leaf3:MQM8700/U1".
std::string_view short_name(const fabric::Node& node);

}  // namespace weft::diag
