#pragma once

// What simulated devices tell of their firmware, their cables and their error correction.

#include <optional>

#include "weft/sim/devices/device.hpp"
#include "weft/sim/network/packet.hpp"

namespace weft::sim {

inline constexpr std::string_view kBoardId = "weft";

bool is_mellanox(const Device& device);

/// The response of the firmware to a request in Mellanox's class, if it is one that it serves.
std::optional<Packet> answer_vendor_request(const DevicePort& endport, const Packet& request);

/// Nothing if there is no plug, or its memory has no such piece.
std::optional<wire::CableInfo> read_plug(const DevicePort& port, wire::CableInfo asked);

wire::PortInfoExtended describe_error_correction(const DevicePort& port);

}  // namespace weft::sim
