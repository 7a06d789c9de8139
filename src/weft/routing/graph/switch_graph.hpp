#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"

namespace weft::routing {

using fabric::kNone;

/// A switch, numbered by its place in the cabling and so independently of the Topology's order.
using Vertex = std::uint32_t;
using LinkIndex = std::uint32_t;

/// A link's place among the links of its switch fits a byte.
inline constexpr std::uint8_t kNoPlace = 255;

/// One direction of a cable between two different switches.
struct Link {
  Vertex far = kNone;
  LinkIndex back = kNone;  // the other direction
  PortNumber port = 0;
  fabric::PortIndex port_index = kNone;
  float slowness = 1;  // the usual rate of a host over the rate of this link
};

struct Neighbour {
  Vertex vertex = kNone;
  std::uint32_t cables = 0;
};

struct Destination {
  Lid lid;
  Vertex home = kNone;
  PortNumber port = 0;      // at its home
  std::uint8_t offset = 0;  // from the port's base LID
  bool is_host = false;
};

/// What routing needs of a Topology.
///
/// Switches with hosts come first, those near each other together. The others follow tier by tier,
/// so that in a tree the switches above any one switch have consecutive numbers.
class SwitchGraph {
 public:
  static constexpr std::size_t kPortNumbers = 256;

  /// Absent hosts count as hosts. So do `empty_sockets`, but they are no destinations.
  explicit SwitchGraph(const Topology& topology, std::span<const PortRef> empty_sockets = {});

  std::uint32_t size() const { return switches_.size(); }
  SwitchIndex switch_index(Vertex vertex) const { return switches_[vertex].index; }
  NodeIndex node(Vertex vertex) const { return switches_[vertex].node; }
  Guid guid(Vertex vertex) const { return switches_[vertex].guid; }
  std::uint32_t hosts(Vertex vertex) const { return hosts_[vertex]; }
  const std::vector<std::uint32_t>& hosts() const { return hosts_; }
  /// The ports of those hosts, in order.
  std::span<const PortNumber> sockets(Vertex vertex) const { return switches_[vertex].sockets; }
  /// The number of hops to the nearest switch with hosts.
  std::uint32_t tier(Vertex vertex) const { return switches_[vertex].tier; }
  std::uint32_t host_count() const { return host_count_; }
  /// The switches with hosts.
  const std::vector<Vertex>& leaves() const { return leaves_; }

  /// kNone if the fabric has no such switch.
  Vertex find(Guid guid) const;

  /// Parallel cables are adjacent. All switches list equivalent parts of the fabric, such as the
  /// planes of a fat tree, in the same order, so that they break ties alike.
  std::span<const Link> links(Vertex vertex) const {
    return {links_.data() + first_link_[vertex], links_.data() + end_link_[vertex]};
  }
  LinkIndex first_link(Vertex vertex) const { return first_link_[vertex]; }
  LinkIndex end_link(Vertex vertex) const { return end_link_[vertex]; }
  auto link_indices(Vertex vertex) const {
    return std::views::iota(first_link(vertex), end_link(vertex));
  }
  const Link& link(LinkIndex index) const { return links_[index]; }
  std::uint32_t link_count() const { return links_.size(); }

  /// These are kNone unless the port, or the entry, leads to another switch.
  LinkIndex link_at(Vertex vertex, PortNumber port) const {
    const std::uint8_t place = places(vertex)[port];
    return place == kNoPlace ? kNone : first_link_[vertex] + place;
  }
  Vertex switch_at(Vertex vertex, PortNumber port) const {
    const LinkIndex index = link_at(vertex, port);
    return index == kNone ? kNone : links_[index].far;
  }
  LinkIndex link_for(const ForwardingTables& tables, Vertex vertex, Lid lid) const {
    return link_at(vertex, tables.output_port(switch_index(vertex), lid));
  }
  /// Translate between any port and any place. kNoRoute goes with kNoPlace. The translations of
  /// all switches lie end to end.
  std::span<const std::uint8_t> places(Vertex vertex) const {
    return {&places_[vertex * kPortNumbers], kPortNumbers};
  }
  std::span<const PortNumber> ports(Vertex vertex) const {
    return {&ports_[vertex * kPortNumbers], kPortNumbers};
  }

  std::span<const Neighbour> neighbours(Vertex vertex) const { return neighbours_[vertex]; }

  /// Every unicast LID once, in order of home, port and offset.
  std::span<const Destination> destinations() const { return destinations_; }
  std::span<const Destination> destinations(Vertex home) const {
    return destinations().subspan(first_destination_[home],
                                  first_destination_[home + 1] - first_destination_[home]);
  }

  /// Null if no port has that LID.
  const Destination* destination(Lid lid) const {
    return by_lid_[lid.value] == kNone ? nullptr : &destinations_[by_lid_[lid.value]];
  }
  Vertex vertex_of(SwitchIndex index) const { return vertices_[index]; }

  /// Takes out one direction of a cable. The switches keep their numbers. That leaves a gap in the
  /// numbers of the links, so from then on they must be listed switch by switch.
  void remove_link(Vertex vertex, PortNumber port);

 private:
  struct Switch {
    SwitchIndex index;
    NodeIndex node;
    Guid guid;
    std::uint32_t tier;
    std::vector<PortNumber> sockets;
  };

  void add_destinations(std::span<const fabric::Endpoint> endpoints);

  std::vector<Switch> switches_;
  std::vector<std::uint32_t> hosts_;
  std::uint32_t host_count_ = 0;
  std::vector<Vertex> leaves_;
  tsl::robin_map<Guid, Vertex> by_guid_;
  std::vector<Link> links_;
  std::vector<LinkIndex> first_link_;
  std::vector<LinkIndex> end_link_;
  std::vector<std::uint8_t> places_;
  std::vector<PortNumber> ports_;
  std::vector<std::vector<Neighbour>> neighbours_;
  std::vector<Destination> destinations_;
  std::vector<std::uint32_t> first_destination_;
  std::vector<std::uint32_t> by_lid_;
  std::vector<Vertex> vertices_;  // by SwitchIndex
};

/// A list of switches in which each stands once.
class Listing {
 public:
  explicit Listing(std::size_t size) : place_(size, kNone) {}

  void add(Vertex vertex) {
    if (place_[vertex] != kNone) return;
    place_[vertex] = listed_.size();
    listed_.push_back(vertex);
  }

  /// Goes on breadth first from what has been added, over the links that `links_of` gives.
  void spread(const auto& links_of) {
    for (; spread_ < listed_.size(); ++spread_) {
      for (const Link& link : links_of(listed_[spread_])) add(link.far);
    }
  }

  const std::vector<Vertex>& listed() const { return listed_; }
  std::uint32_t place(Vertex vertex) const { return place_[vertex]; }

 private:
  std::vector<Vertex> listed_;
  std::vector<std::uint32_t> place_;
  std::size_t spread_ = 0;
};

/// The graph of one topology after another. It is rebuilt unless only trunks were lost.
class LastingGraph {
 public:
  /// Valid until the next call.
  const SwitchGraph& of(const Topology& topology);

 private:
  Topology topology_;
  std::optional<SwitchGraph> graph_;
};

/// What one more route would suffer on a link, in routes that it would share a usual link with.
/// A link slower than a host holds a flow back even when it is idle. With half of that counted,
/// the loads in a fat tree come nearest to the ratio of the rates.
inline float link_cost(float slowness, std::uint32_t load, std::uint32_t host_count) {
  const float handicap = slowness > 1 ? (slowness - 1) * static_cast<float>(host_count) / 2 : 0;
  return static_cast<float>(load) * slowness + handicap;
}

}  // namespace weft::routing
