#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"

namespace weft::verify {

/// A proof that every route arrives and that there is no credit loop, which can follow a repair.
///
/// Its witness is an order of the switches, which is checked and not trusted. Any cycle of channels
/// turns back at its last switch in that order. So if no route goes to a later switch and then to
/// an earlier one, there is no cycle. A changed entry can spoil that only beside its own switch.
class OrderProof {
 public:
  /// Reads every entry. Nothing if the order is no witness, though the tables may be safe.
  static std::optional<OrderProof> of(const Topology& topology, const ForwardingTables& tables,
                                      std::span<const Guid> order);

  struct Routed {
    const Topology& topology;
    const ForwardingTables& tables;
    std::span<const Guid> order;
  };

  /// Makes this proof of `before` one of `after`, or else returns false and is spoilt. It declines
  /// unless the fabric has only lost trunks. It reads the entries that differ, and the tables at
  /// the ends of those trunks.
  bool extend(const Routed& before, const Routed& after);

 private:
  bool is_good_change(const Routed& before, const Routed& after, NodeIndex node, Lid lid) const;

  std::shared_ptr<const std::vector<std::uint32_t>> ranks_;  // by SwitchIndex
};

}  // namespace weft::verify
