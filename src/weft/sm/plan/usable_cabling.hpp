#pragma once

#include <set>
#include <vector>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// What switches that do not answer mean for the choice of cables.
struct Silence {
  /// A way through these does not count as a way, since their tables cannot follow the routes.
  std::set<NodeIndex> switches;
  /// Both ends of the cables that their tables may rely on. These stay in use unless barred.
  std::set<Place> held_cables;
};

/// `topology` without the excluded cables. Its nodes keep their numbers.
Topology usable_cabling(const Topology& topology, const Exclusions& exclusions,
                        const Silence& silence = {});

/// The plan's topology with the Active trunks that it does without, over which old routes still
/// run. It takes them from Plan::unplanned_links.
Topology with_abandoned_trunks(const Plan& plan, const discover::Snapshot& snapshot);

/// Whether two topologies have the same nodes in the same order, cables, rates, LIDs and absent
/// hosts.
bool same_routing_problem(const Topology& a, const Topology& b);

}  // namespace weft::sm
