#pragma once

#include <memory>

#include "weft/sm/state/cable_ledger.hpp"
#include "weft/sm/state/lid_ledger.hpp"
#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {

/// The state that a sweep must have on disk before it writes to the fabric.
/// Its calls block, and are for one thread at a time.
class Archivist {
 public:
  explicit Archivist(std::shared_ptr<state::Journal> journal) : journal_(std::move(journal)) {}
  Result<void> load();
  /// Adds to the ledgers what has come from the master's journal since the last call.
  void recall();

  const TenancyRecord& stored() const { return stored_; }
  LidLedger& lids() { return lids_; }
  CableLedger& cables() { return cables_; }

  /// Saves the ledgers too. It does not wait for the disk if nothing has changed.
  Result<void> save(const TenancyRecord& next);

 private:
  std::shared_ptr<state::Journal> journal_;
  LidLedger lids_;
  CableLedger cables_;
  TenancyRecord stored_;
};

}  // namespace weft::sm
