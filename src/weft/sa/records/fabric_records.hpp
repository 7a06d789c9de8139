#pragma once

#include "weft/sa/core/handler.hpp"

namespace weft::sa {

/// ClassPortInfo, and the records that the published subnet holds: Node, PortInfo, SwitchInfo, Link
/// and the two forwarding tables.
class FabricRecords final : public Handler {
 public:
  explicit FabricRecords(Desk& desk);

  void set_multicast(const MulticastSource& source) { multicast_ = &source; }

  Answer answer(const Request& request) override;

 private:
  const MulticastSource* multicast_ = nullptr;
};

}  // namespace weft::sa
