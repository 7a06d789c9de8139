#pragma once

#include "weft/sa/records/device_reader.hpp"

namespace weft::sa {

/// ClassPortInfo, and the records that the published subnet holds: Node, PortInfo, SwitchInfo, Link
/// and the two forwarding tables.
void serve_fabric_records(Dispatcher& dispatcher);

/// The records that are read from devices when someone asks: SLtoVL, VLArbitration, SMInfo, and the
/// P_Key tables that the manager has not needed.
void serve_device_records(Dispatcher& dispatcher, DeviceReader& reader, const Devices& devices);

}  // namespace weft::sa
