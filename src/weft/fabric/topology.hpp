#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/ids.hpp"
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
};

/// NodeInfo's DeviceID of that engine, which NVIDIA calls an aggregation node.
inline constexpr std::uint16_t kAggregationNodeDevice = 0xCF09;

/// A host port that is down, and keeps its routes as far as its switch.
struct AbsentHost {
  PortRef socket;  // the switch port, which has no cable
  Lid lid;
  std::uint8_t lmc = 0;

  friend bool operator==(const AbsentHost&, const AbsentHost&) = default;
};

/// What ibnetdiscover calls a node: "S-0002c903007b78b0"
std::string standard_name(wire::NodeType type, Guid guid);

/// The nodes of a fabric and the cables between them. Immutable; made by TopologyBuilder.
class Topology {
 public:
  std::span<const Node> nodes() const { return nodes_; }
  const Node& node(NodeIndex index) const { return nodes_[index]; }

  /// The node of each SwitchIndex.
  std::span<const NodeIndex> switches() const { return switches_; }

  /// Indexed by port number. Every node has an entry 0, which only a switch uses.
  std::span<const Port> ports(NodeIndex index) const {
    return {&ports_[nodes_[index].first_port], nodes_[index].port_count + std::size_t{1}};
  }
  const Port& port(PortRef ref) const { return ports_[index_of(ref)]; }
  PortIndex index_of(PortRef ref) const { return nodes_[ref.node].first_port + ref.number; }
  std::size_t port_count() const { return ports_.size(); }

  /// In order of node, then port.
  std::span<const PortRef> endports() const { return endports_; }

  /// The switch port through which an endport is reached: the port itself on a switch, and none
  /// for an adapter cabled to another adapter.
  PortRef attachment(PortRef endport) const;

  /// In order of their sockets.
  std::span<const AbsentHost> absent_hosts() const { return absent_hosts_; }

  /// The highest LID of any endport or absent host, LMC included.
  Lid top_lid() const;

  std::optional<NodeIndex> find(Guid node_guid) const;

  /// "S-0002c903007b78b0", or the name that the fabric's file used.
  std::string file_name(NodeIndex index) const;

  /// For messages: the description, with the GUID if that alone would be ambiguous.
  std::string name(NodeIndex index) const;
  /// "leaf3 port 12"; just the node for port 0 and for an adapter's only port.
  std::string name(PortRef ref) const;

  /// The same cabling with `lids[i]` on `endports()[i]`.
  Topology with_lids(std::span<const Lid> lids, std::uint8_t host_lmc = 0) const;

 private:
  friend class TopologyBuilder;

  std::vector<Node> nodes_;
  std::vector<Port> ports_;
  std::vector<NodeIndex> switches_;
  std::vector<PortRef> endports_;
  std::vector<AbsentHost> absent_hosts_;
  std::vector<bool> description_is_unique_;
  tsl::robin_map<Guid, NodeIndex> by_guid_;
};

class TopologyBuilder {
 public:
  TopologyBuilder() = default;
  explicit TopologyBuilder(Topology start) : topology_(std::move(start)) {}

  /// The node's GUID must be new.
  NodeIndex add_node(Node node);

  /// Both ports must exist and be free.
  void connect(PortRef a, PortRef b, wire::LinkRate rate = {});
  void disconnect(PortRef end);

  /// Its LIDs must be no other's. It is dropped if its socket gets a cable.
  void add_absent_host(const AbsentHost& host) { topology_.absent_hosts_.push_back(host); }
  void forget_absent_hosts() { topology_.absent_hosts_.clear(); }

  void set_description(NodeIndex index, std::string_view untrusted);
  Port& port(PortRef ref) { return topology_.ports_[topology_.index_of(ref)]; }

  /// What has been added so far. Its endports() are not yet known, and names carry their GUIDs.
  const Topology& draft() const { return topology_; }

  Topology build() &&;

 private:
  Topology topology_;
};

}  // namespace weft::fabric
