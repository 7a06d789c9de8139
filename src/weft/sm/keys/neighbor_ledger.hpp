#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/discover/key_source.hpp"
#include "weft/discover/snapshot.hpp"
#include "weft/fabric/neighbors.hpp"
#include "weft/state/journal.hpp"

namespace weft::sm {

using discover::cable_end;
using discover::far_end;
using fabric::CableEnd;
using fabric::Neighbors;
using Cable = std::pair<CableEnd, CableEnd>;

/// The port GUID behind each link, without which a port that has a key of its own cannot be asked
/// anything. Unlike the CableLedger it forgets no port, since one that returns may have its key.
class NeighborLedger {
 public:
  /// Changes are staged in `journal`, which must outlive the ledger.
  Result<void> load(state::Journal& journal);

  /// Background work may keep it: a change makes a new one.
  const std::shared_ptr<const Neighbors>& known() const { return known_; }
  /// What others remember differently. It is not stored.
  const Neighbors& hearsay() const { return hearsay_; }
  /// It only grows. Learning all of it in order gives known().
  std::span<const Cable> history() const { return history_; }

  /// For cables that this manager or the master has seen. These return whether there was news.
  bool learn(std::span<const Cable> cables);
  /// For those that a standby or a file remembers, which only fill gaps.
  bool hear(std::span<const Cable> cables);

 private:
  state::Journal* journal_ = nullptr;
  std::shared_ptr<const Neighbors> known_ = std::make_shared<const Neighbors>();
  Neighbors hearsay_;
  std::vector<Cable> history_;
};

/// Each cable once, after the displaced ends, of which the oldest come first.
std::vector<Cable> list_cables(const Neighbors& neighbors);
std::vector<Cable> find_new_cables(const Neighbors& known, const discover::Snapshot& snapshot);

}  // namespace weft::sm
