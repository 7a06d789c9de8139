#pragma once

#include <cstddef>

#include "weft/sa/core/handler.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

/// Traps 256 to 259 quote keys and addresses of any partition. Only the trusted may hear them.
constexpr bool is_security_trap(wire::TrapNumber number) {
  return number >= wire::TrapNumber::bad_m_key && number <= wire::TrapNumber::bad_p_key_at_switch;
}

/// InformInfo and InformInfoRecord. A port subscribes for itself only.
class Subscriptions final : public Handler {
 public:
  static constexpr std::size_t kPerPort = 128;

  Subscriptions(Desk& desk, Registry& registry);

  Answer answer(const Request& request) override;

 private:
  Answer list(const Request& request) const;
  Answer subscribe(const Request& request, wire::InformInfo info);
  Answer unsubscribe(const Request& request, wire::InformInfo info);

  Registry& registry_;
};

}  // namespace weft::sa
