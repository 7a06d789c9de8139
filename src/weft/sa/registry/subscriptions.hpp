#pragma once

#include <cstddef>

#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

inline constexpr std::size_t kSubscriptionsPerPort = 128;

/// InformInfo and InformInfoRecord. A port subscribes for itself only.
void serve_subscriptions(Dispatcher& dispatcher, Registry& registry);

}  // namespace weft::sa
