#pragma once

#include <cstddef>

#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

inline constexpr std::size_t kSubscriptionsPerPort = 128;

/// Traps 256 to 259 quote keys and addresses of any partition. Only the trusted may hear them.
constexpr bool is_security_trap(wire::TrapNumber number) {
  return number >= wire::TrapNumber::bad_m_key && number <= wire::TrapNumber::bad_p_key_at_switch;
}

/// InformInfo and InformInfoRecord. A port subscribes for itself only.
void serve_subscriptions(Dispatcher& dispatcher, Registry& registry);

}  // namespace weft::sa
