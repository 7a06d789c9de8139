#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <utility>

#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// A port by a name that outlasts a snapshot: its node's GUID, and its number.
/// Port 0 stands for the whole node.
using Place = std::pair<Guid, PortNumber>;

inline Place place_of(const Topology& topology, PortRef ref) {
  return {topology.node(ref.node).guid, ref.number};
}

/// The end by which a cable is known: its switch port, or of two the one with the lower Place.
inline PortRef first_end(const Topology& topology, PortRef near, PortRef far) {
  const auto rank = [&](PortRef end) {
    return std::pair(!topology.node(end.node).is_switch(), place_of(topology, end));
  };
  return far && rank(far) < rank(near) ? far : near;
}

/// The first end of every cable, in order.
inline std::vector<PortRef> list_cables(const Topology& topology) {
  std::vector<PortRef> ends;
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (const PortRef end : topology.sockets(node)) {
      const PortRef far = topology.port(end).peer;
      if (far && first_end(topology, end, far) == end) ends.push_back(end);
    }
  }
  return ends;
}

inline Place cable_of(const Topology& topology, PortRef near, PortRef far) {
  return place_of(topology, first_end(topology, near, far));
}

/// The same from either end: "from leaf3 port 12 to node17".
inline std::string cable_name(const Topology& topology, PortRef near, PortRef far) {
  if (first_end(topology, near, far) != near) std::swap(near, far);
  return "from " + topology.name(near) + " to " + topology.name(far);
}

struct Fault {
  /// Each topic has one reporter, which replaces all its faults at once.
  enum class Topic : std::uint8_t {
    discovery,
    keys,
    plan,
    policy,
    refusals,
    takeover,
    links,
    election,
    store,
    standing_groups,
    multicast_switches,
    multicast_trees,
    alias_guids,
    files,
    followers,
    virtual_ports,
    virtual_keys,
  };

  /// What is wrong, with the place in words. The same fault always has the same text.
  std::string text;
  /// What to do about it. Empty if the text quotes an Error, as those include their advice.
  std::string remedy;
  /// Its GUID is zero if the fault is not in one place.
  Place place;
  /// Otherwise it is a warning, unless something had to be left out.
  bool is_error = false;
  /// Nothing has to be done about it, so it is logged but does not count as open.
  bool is_note = false;
  /// A host that is starting up looks like this.
  bool may_be_boot = false;
  Topic topic{};  // filled in by the FaultLog

  std::string line() const { return remedy.empty() ? text : text + " " + remedy; }

  friend auto operator<=>(const Fault&, const Fault&) = default;
};

}  // namespace weft::fabric

namespace weft {
using fabric::Fault;
using fabric::Place;
}  // namespace weft
