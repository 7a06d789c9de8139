#pragma once

#include <string>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/sm/plan.hpp"

namespace weft::sm {

struct CableChange {
  enum class Kind { down, up, bounced };

  Kind kind;
  Place cable;       // see LinkHealth::key_of
  std::string name;  // "from leaf3 port 19 to spine2 port 4"
};

/// The cabling of one snapshot, kept to compare with the next.
class CablingHistory {
 public:
  CablingHistory() = default;
  explicit CablingHistory(const discover::Snapshot& snapshot);

  /// Cables that were only hidden or revealed by the change of another are not listed.
  std::vector<CableChange> changes_in(const discover::Snapshot& snapshot) const;

  /// Notes which links a programming has left Active.
  void note_states(const fabric::Inventory& inventory);

 private:
  fabric::Topology topology_;
  std::vector<bool> was_active_;  // by port index
};

std::string cable_name(const fabric::Topology& topology, fabric::PortRef near, fabric::PortRef far);

}  // namespace weft::sm
