#pragma once

#include <cstddef>

#include "weft/sa/core/handler.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

/// ServiceRecord. A service is named by its ID, GID and partition, and belongs to the port with
/// that GID; one with a multicast GID belongs to the port that registered it.
class Services final : public Handler {
 public:
  static constexpr std::size_t kPerPort = 256;

  Services(Desk& desk, Registry& registry, mad::Scheduler& scheduler);

  Answer answer(const Request& request) override;

 private:
  Registered live_entry(const Request& request, PortRef owner) const;
  Answer list(const Request& request) const;
  Answer enter(const Request& request, PortRef owner);
  Answer remove(const Request& request, PortRef owner);

  Registry& registry_;
  mad::Scheduler& scheduler_;
};

}  // namespace weft::sa
