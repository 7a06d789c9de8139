#pragma once

// Carries a packet across the devices as they are programmed now, counting it at every port.

#include <vector>

#include "weft/sim/devices/device.hpp"
#include "weft/sim/network/packet.hpp"
#include "weft/sim/network/probe.hpp"

namespace weft::sim {

/// Where a packet, or one copy of a multicast packet, ended.
struct Outcome {
  Fate fate = Fate::delivered;
  DevicePort* port = nullptr;  // by which it came in, or could not go out
};

/// The port by which a packet left, for each link that it crossed.
using Trail = std::vector<DevicePort*>;

/// Routes by LID from an endport. A trail that ends in a loop goes round it at least once.
Outcome forward_unicast(DevicePort& sender, const Envelope& packet, Trail& trail);

/// Routes a directed SMP or its response, with any parts routed by LID before and after, and
/// updates its hop pointer, return path and LIDs on the way. `relays` gets the port by which it
/// entered each switch whose firmware passed it on.
Outcome forward_directed(DevicePort& from, Packet& packet, Trail& trail, Trail& relays);

/// Returns the outcome of every copy.
std::vector<Outcome> forward_multicast(DevicePort& sender, const Envelope& packet, Trail& trail);

}  // namespace weft::sim
