#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/versioned.hpp"
#include "weft/wire/link_rate.hpp"
#include "weft/wire/node_info.hpp"

namespace weft::fabric {

/// Nodes are numbered densely in the order added; so, apart, are the switches and all ports.
using NodeIndex = std::uint32_t;
using SwitchIndex = std::uint32_t;
using PortIndex = std::uint32_t;

inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

struct PortRef {
  NodeIndex node = kNone;
  PortNumber number = 0;

  explicit operator bool() const { return node != kNone; }
  friend auto operator<=>(PortRef, PortRef) = default;
};

/// The ports of a node, from number `first` to `last`.
inline auto port_range(NodeIndex node, unsigned first, unsigned last) {
  return std::views::iota(first, last + 1) | std::views::transform([node](unsigned number) {
           return PortRef{node, static_cast<PortNumber>(number)};
         });
}

/// An endport is port 0 of a switch or a cabled port of another node. Only it has a GUID and LIDs.
struct Port {
  Guid guid;
  PortRef peer;  // false if there is no cable
  Lid lid;       // 0 if it has none
  std::uint8_t lmc = 0;
  wire::LinkRate rate;
};

struct Node {
  wire::NodeType type = wire::NodeType::adapter;
  PortNumber port_count = 0;
  bool enhanced_port0 = false;
  std::uint16_t device_id = 0;
  std::uint32_t vendor_id = 0;
  Guid guid;
  Guid system_guid;
  std::string description;  // already printable()
  std::string file_name;    // only if a file called it something other than "S-GUID" or "H-GUID"

  // Filled in by the builder.
  PortIndex first_port = 0;
  SwitchIndex switch_index = kNone;
  bool is_built_in = false;

  bool is_switch() const { return type == wire::NodeType::switch_node; }

  /// An adapter or router that carries users' traffic, unlike the SHARP engine inside a switch.
  bool is_host() const { return !is_switch() && !is_built_in; }

  friend bool operator==(const Node&, const Node&) = default;
};

/// NodeInfo's DeviceID of that engine, which NVIDIA calls an aggregation node.
inline constexpr std::uint16_t kAggregationNodeDevice = 0xCF09;

/// Where some LIDs are delivered. It is all that routes need to know of a port.
struct Endpoint {
  PortRef socket;  // the switch port
  Lid lid;         // 0 if it has none
  std::uint8_t lmc = 0;
  bool is_host = true;
  PortRef endport;  // false for an absent host, which is down but keeps its routes to its socket

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// What ibnetdiscover calls a node: "S-0002c903007b78b0"
std::string standard_name(wire::NodeType type, Guid guid);

/// "leaf3" for a switch that calls itself "MF0;leaf3:MQM8700/U1". Of any other, its description.
std::string_view without_model(const Node& node);

/// The nodes of a fabric and the cables between them. Immutable; made by TopologyBuilder. One that
/// is built from another keeps its numbering, and shares with it all that was not changed.
class Topology {
 public:
  std::span<const Node> nodes() const { return directory_->nodes; }
  const Node& node(NodeIndex index) const { return directory_->nodes[index]; }

  /// The node of each SwitchIndex.
  std::span<const NodeIndex> switches() const { return directory_->switches; }

  /// Indexed by port number. Every node has an entry 0, which only a switch uses.
  std::span<const Port> ports(NodeIndex index) const { return ports_[index]; }
  /// The ports of a node, from number `first` on.
  auto sockets(NodeIndex index, unsigned first = 1) const {
    return port_range(index, first, ports_[index].size() - 1);
  }
  /// Those of all switches, from number 1 on.
  auto switch_sockets() const {
    return switches() | std::views::transform([this](NodeIndex index) { return sockets(index); }) |
           std::views::join;
  }
  const Port& port(PortRef ref) const { return ports_[ref.node][ref.number]; }
  PortIndex index_of(PortRef ref) const { return node(ref.node).first_port + ref.number; }
  std::size_t port_count() const { return directory_->port_count; }

  /// A trunk is a cable between two switches.
  bool is_trunk(PortRef end) const {
    const PortRef far = port(end).peer;
    return far && node(far.node).is_switch() && node(end.node).is_switch();
  }
  bool is_endport(PortRef ref) const {
    return node(ref.node).is_switch() ? ref.number == 0 : !!port(ref).peer;
  }

  /// In order of node, then port.
  std::span<const PortRef> endports() const { return directory_->endports; }

  /// The switch port through which an endport is reached: the port itself on a switch, and none
  /// for an adapter cabled to another adapter.
  PortRef attachment(PortRef endport) const;

  /// Those of the endports that a switch delivers to, and the absent hosts. In order of their
  /// sockets.
  std::vector<Endpoint> endpoints() const;
  std::span<const Endpoint> absent_hosts() const { return absent_hosts_; }

  /// The highest LID of any endport or absent host, LMC included.
  Lid top_lid() const;

  std::optional<NodeIndex> find(Guid node_guid) const;
  /// By node GUID and port number. False if there is no such port.
  PortRef find(const std::pair<Guid, PortNumber>& place) const;

  /// "S-0002c903007b78b0", or the name that the fabric's file used.
  std::string file_name(NodeIndex index) const;

  /// without_model() if no other node goes by that, as the chips of one chassis do; or else the
  /// description.
  std::string_view label(NodeIndex index) const;
  /// For messages: the label, with the GUID if that alone would be ambiguous.
  std::string name(NodeIndex index) const;
  /// "leaf3 port 12"; just the node for port 0 and for an adapter's only port.
  std::string name(PortRef ref) const;

  /// The same cabling with `lids[i]` on `endports()[i]`.
  Topology with_lids(std::span<const Lid> lids, std::uint8_t host_lmc = 0) const;

  bool has_nodes_of(const Topology& other) const {
    return directory_ == other.directory_ || directory_->nodes == other.directory_->nodes;
  }
  /// The nodes whose ports may differ, if the two have the same nodes.
  std::vector<NodeIndex> edited_since(const Topology& other) const {
    return ports_.edited_since(other.ports_);
  }

 private:
  friend class TopologyBuilder;

  enum class Naming : std::uint8_t { with_guid, by_description, without_model };

  Naming naming_of(NodeIndex index) const {
    return index < directory_->namings.size() ? directory_->namings[index] : Naming::with_guid;
  }

  /// All that no trunk and no LID changes.
  struct Directory {
    std::vector<Node> nodes;
    std::vector<NodeIndex> switches;
    std::vector<PortRef> endports;
    std::vector<Naming> namings;
    tsl::robin_map<Guid, NodeIndex> by_guid;
    std::size_t port_count = 0;
  };

  std::shared_ptr<const Directory> directory_ = std::make_shared<Directory>();
  Versioned<std::vector<Port>> ports_;  // by node
  std::vector<Endpoint> absent_hosts_;
};

class TopologyBuilder {
 public:
  TopologyBuilder() = default;
  explicit TopologyBuilder(Topology start) : topology_(std::move(start)) {}
  TopologyBuilder(const TopologyBuilder& other) : topology_(other.topology_) {
    if (other.directory_) directory();
  }
  TopologyBuilder(TopologyBuilder&&) = default;
  TopologyBuilder& operator=(TopologyBuilder&&) = default;

  /// The node's GUID must be new.
  NodeIndex add_node(Node node);

  /// Both ports must exist and be free.
  void connect(PortRef a, PortRef b, wire::LinkRate rate = {});
  void disconnect(PortRef end);

  /// Its LIDs must be no other's. It is dropped if its socket gets a cable.
  void add_absent_host(const Endpoint& host) { topology_.absent_hosts_.push_back(host); }
  void forget_absent_hosts() { topology_.absent_hosts_.clear(); }

  void set_description(NodeIndex index, std::string_view untrusted);
  Port& port(PortRef ref) { return topology_.ports_.edit(ref.node)[ref.number]; }

  /// What has been added so far. Its endports() are not yet known, and names carry their GUIDs.
  const Topology& draft() const { return topology_; }

  Topology build() &&;

 private:
  Topology::Directory& directory();

  Topology topology_;
  std::shared_ptr<Topology::Directory> directory_;  // null while it is shared
};

}  // namespace weft::fabric

namespace weft {
// Like Guid and Lid, these are the words of every layer.
using fabric::NodeIndex;
using fabric::PortRef;
using fabric::SwitchIndex;
using fabric::Topology;
}  // namespace weft
