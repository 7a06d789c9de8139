#pragma once

#include <memory>
#include <set>

#include "weft/fabric/fault.hpp"
#include "weft/sm/state/cable_ledger.hpp"
#include "weft/sm/state/lid_ledger.hpp"
#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {

/// The state that a sweep must have on disk before it writes to the fabric.
/// Its calls block, and are for one thread at a time.
class Archivist {
 public:
  struct State {
    /// The cables and switches that an operator has taken out of the routes.
    std::set<Place> drained;
    TenancyRecord tenancy;

    friend bool operator==(const State&, const State&) = default;
  };

  explicit Archivist(std::shared_ptr<state::Journal> journal) : journal_(std::move(journal)) {}
  Result<void> load();

  const State& stored() const { return stored_; }
  LidLedger& lids() { return lids_; }
  CableLedger& cables() { return cables_; }

  /// Saves the ledgers too. It does not wait for the disk if nothing has changed.
  Result<void> save(const State& next);

 private:
  std::shared_ptr<state::Journal> journal_;
  LidLedger lids_;
  CableLedger cables_;
  State stored_;
};

}  // namespace weft::sm
