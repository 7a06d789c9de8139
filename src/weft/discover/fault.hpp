#pragma once

#include <compare>
#include <string>
#include <utility>

#include "weft/fabric/topology.hpp"

namespace weft::discover {

/// A port by a name that outlasts a snapshot: its node's GUID, and its number.
/// Port 0 stands for the whole node.
using Place = std::pair<Guid, PortNumber>;

inline Place place_of(const fabric::Topology& topology, fabric::PortRef ref) {
  return {topology.node(ref.node).guid, ref.number};
}

struct Fault {
  /// One line, with the place in words and the remedy. The same fault always gives the same line.
  std::string text;
  /// Its GUID is zero if the fault is not in one place.
  Place place;

  friend auto operator<=>(const Fault&, const Fault&) = default;
};

}  // namespace weft::discover
