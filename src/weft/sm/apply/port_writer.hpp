#pragma once

#include <functional>

#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// Sets a port's PortInfo, and calls `on_done` with what it then holds; or fails the port.
///
/// A link may take a moment to change state, and is given that. If the port refuses, it is sent
/// only what the fabric cannot work without, and then each optional setting by itself. Those that
/// it refuses are noted in the inventory.
void write_port_info(Programming& job, PortRef ref, const wire::PortInfo& wanted,
                     std::function<void(const wire::PortInfo&)> on_done);

}  // namespace weft::sm
