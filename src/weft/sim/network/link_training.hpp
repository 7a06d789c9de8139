#pragma once

// How a port's widths and speeds appear in PortInfo, and which of them two ports agree on.

#include <optional>

#include "weft/sim/devices/device.hpp"

namespace weft::sim {

/// Writes the widths and speeds that the port supports, and enables them all.
void advertise_rates(DevicePort& port);

/// The best rate that both ports enable and their cable carries.
std::optional<wire::LinkRate> negotiate_rate(const DevicePort& a, const DevicePort& b);

void set_active_rate(DevicePort& port, wire::LinkRate rate);

bool supports_fdr10(const Device& device);
inline bool has_port_info_extended(const Device& device) {
  return device.top_speed >= wire::LinkSpeed::edr;
}

}  // namespace weft::sim
