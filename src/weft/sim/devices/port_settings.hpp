#pragma once

#include "weft/sim/devices/hardware.hpp"

namespace weft::sim {

/// Carries out Set(PortInfo), or returns false and changes nothing if any field is not allowed.
/// The extended speeds count only from a manager that says it knows them.
bool set_port_info(Hardware& hardware, DevicePort& port, const wire::PortInfo& wanted,
                   bool with_extended_speeds);

}  // namespace weft::sim
