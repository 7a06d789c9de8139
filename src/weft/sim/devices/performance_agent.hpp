#pragma once

#include "weft/sim/devices/device.hpp"
#include "weft/sim/network/packet.hpp"

namespace weft::sim {

/// The response of a device's performance agent to a Get or Set that came in at `endport`.
/// The basic and the extended attribute are two views of the same counts.
Packet answer_performance_request(DevicePort& endport, const Packet& request);

}  // namespace weft::sim
