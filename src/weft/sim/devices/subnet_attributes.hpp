#pragma once

#include "weft/sim/devices/hardware.hpp"
#include "weft/wire/smp.hpp"

namespace weft::sim {

/// Carries out the Get or Set in `smp`, which came in by `entry`, and leaves the attribute as it
/// now stands in its data. A Set that is refused changes nothing.
wire::Status access_attribute(Hardware& hardware, DevicePort& entry, bool is_set, wire::Smp& smp);

}  // namespace weft::sim
