#pragma once

#include <functional>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/state/journal.hpp"

namespace weft::sm {

/// The LID of every port ever seen.
class LidLedger {
 public:
  static constexpr std::string_view kKind = "lid";

  /// What the journal has overrules what is known already.
  Result<void> load(state::Journal& journal);
  /// Returns whether anything has changed since the last call.
  bool stage(state::Journal& journal);

  const fabric::KnownLids& known() const { return known_; }
  /// Zero if no port is known by that LID, with hosts that have 2^`lmc` each.
  Guid holder_of(Lid lid, std::uint8_t lmc) const {
    return holders_[lid.value] ? holders_[lid.value] : holders_[lid.value >> lmc << lmc];
  }

  /// Whoever held the LID before is forgotten.
  void record(Guid port, Lid lid);
  void record(const Topology& topology, const std::function<bool(PortRef)>& only = {});

 private:
  fabric::KnownLids known_;
  std::vector<Guid> holders_ = std::vector<Guid>(kLastUnicastLid.value + 1);  // by LID
  bool has_news_ = false;
};

/// The LID by which the fabric knows this manager: the one that its port has, or last had.
Lid own_lid(const discover::Snapshot& snapshot, const LidLedger& lids);

}  // namespace weft::sm
