#pragma once

#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/sm/state/store.hpp"

namespace weft::sm {

/// The LID of every port ever seen, and which of them the store still lacks.
class LidLedger {
 public:
  LidLedger(Store& store, fabric::KnownLids stored);

  const fabric::KnownLids& known() const { return known_; }
  /// Zero if no port is known by that LID, with hosts that have 2^`lmc` each.
  Guid holder_of(Lid lid, std::uint8_t lmc) const {
    return holders_[lid.value] ? holders_[lid.value] : holders_[lid.value >> lmc << lmc];
  }

  void record(const fabric::Topology& topology,
              const std::function<bool(fabric::PortRef)>& only = {});
  /// Saves all that is unsaved. It blocks.
  Result<void> save();

 private:
  Store& store_;
  fabric::KnownLids known_;
  fabric::KnownLids unsaved_;
  std::vector<Guid> holders_;  // by LID
};

/// The LID by which the fabric knows this manager: the one that its port has, or last had.
Lid own_lid(const discover::Snapshot& snapshot, const LidLedger& lids);

}  // namespace weft::sm
