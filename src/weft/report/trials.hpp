#pragma once

#include "weft/discover/courier.hpp"
#include "weft/report/evidence.hpp"

namespace weft::report {

/// Notes what the survey has already read of the device with this endport.
void note_capabilities(const Inventory& inventory, PortRef endport, DeviceEvidence& device);

/// Tests, with Gets in the courier's batch, the assumptions that the survey's replies leave open.
/// The last two arguments must outlive the batch.
void try_assumptions(discover::Courier& courier, PortRef endport, const Inventory& inventory,
                     DeviceEvidence& device);

}  // namespace weft::report
