#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/sm/sweep/link_health.hpp"

namespace weft::sm {

struct CableChange {
  enum class Kind { down, up, bounced };

  Kind kind;
  Place cable;       // see fabric::cable_of()
  Place far;         // its other end
  std::string name;  // "from leaf3 port 19 to spine2 port 4"
  bool is_trunk = false;
};

struct CablingChanges {
  /// Cables that were only hidden or revealed by the change of another are not listed.
  std::vector<CableChange> cables;
  /// The endports that have turned up without a manager, as they do after a reset.
  std::set<Place> boots;
  /// With their names.
  std::map<Guid, std::string> lost_switches;
};

/// `before` has the states that its sweep left the ports in.
CablingChanges find_cabling_changes(const discover::Snapshot& before,
                                    const discover::Snapshot& snapshot);

/// Lines for the log. A switch that went or rebooted is one line, not one for each of its cables.
/// Unstable cables are left out.
std::vector<std::string> describe_changes(const CablingChanges& changes, const Topology& topology,
                                          const LinkHealth& health, const LidLedger& lids);

}  // namespace weft::sm
