#pragma once

#include <cstddef>

#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

inline constexpr std::size_t kServicesPerPort = 256;

/// ServiceRecord. A service is named by its ID, GID and partition, and belongs to the port with
/// that GID; one with a multicast GID belongs to the port that registered it.
void serve_services(Dispatcher& dispatcher, Registry& registry, mad::Scheduler& scheduler);

}  // namespace weft::sa
