#pragma once

#include <memory>
#include <set>

#include "weft/fabric/fault.hpp"
#include "weft/sm/state/cable_ledger.hpp"
#include "weft/sm/state/lid_ledger.hpp"
#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {

/// Knows what the store holds of a manager's state, and writes only what has changed.
/// Its calls block, and are for one thread at a time.
class Archivist {
 public:
  struct State {
    /// The cables and switches that an operator has taken out of the routes.
    std::set<fabric::Place> drained;
    TenancyRecord tenancy;
  };

  static Result<std::unique_ptr<Archivist>> open(Store& store);

  const State& stored() const { return stored_; }
  LidLedger& lids() { return lids_; }
  CableLedger& cables() { return cables_; }

  /// Saves the ledgers too. What fails is tried again by the next call.
  Result<void> save(const State& state);

 private:
  Archivist(Store& store, fabric::KnownLids lids, CableLedger cables, State stored)
      : store_(store),
        lids_(store, std::move(lids)),
        cables_(std::move(cables)),
        stored_(std::move(stored)) {}

  Store& store_;
  LidLedger lids_;
  CableLedger cables_;
  State stored_;
};

}  // namespace weft::sm
