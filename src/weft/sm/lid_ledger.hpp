#pragma once

#include <vector>

#include "weft/sm/store.hpp"

namespace weft::sm {

/// The LID of every port ever seen, and which of them the store still lacks.
class LidLedger {
 public:
  LidLedger(Store& store, fabric::KnownLids stored);

  const fabric::KnownLids& known() const { return known_; }

  /// Notes the LIDs of a topology, and saves all that is unsaved. It blocks.
  Result<void> record(const fabric::Topology& topology,
                      const std::function<bool(fabric::PortRef)>& only = {});

 private:
  Store& store_;
  fabric::KnownLids known_;
  fabric::KnownLids unsaved_;
  std::vector<Guid> holders_;  // by LID
};

}  // namespace weft::sm
