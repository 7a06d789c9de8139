#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/discover/survey.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/policy/port_policy.hpp"
#include "weft/routing/router.hpp"
#include "weft/sm/settings.hpp"
#include "weft/sm/table_state.hpp"

namespace weft::sm {

using fabric::Fault;
using fabric::Place;

/// What the routes are to do without. A place stands for its cable, and port 0 for a whole switch.
struct Exclusions {
  std::set<Place> barred;
  std::set<Place> avoided;  // unless it is the only way through
};

/// What the fabric should hold. Its nodes are numbered as in the snapshot that it was made for.
struct Plan {
  /// The cables to use, and the LIDs.
  std::shared_ptr<const fabric::Topology> topology;
  /// They have passed the verifier.
  std::shared_ptr<const routing::Routes> routes;
  std::string verdict;
  std::shared_ptr<const policy::PortPolicy> policy;
  /// By node: whether it has a way to the manager. The others are not written to.
  std::vector<bool> managed;
  /// Whether every port that answers is managed.
  bool whole = true;
  /// Whether routes that worked had to move, because the order of the switches changed.
  bool reordered = false;
  /// Whether these routes have first to replace tables that may rely on lanes. No SL-to-VL table
  /// in use may change under those, so lanes and QoS wait for the next plan.
  bool awaits_lanes = false;
  /// Whether the switches' tables rely on lanes that this manager has not written itself.
  bool inherits_lanes = false;
  std::vector<fabric::Fault> faults;

  bool manages(fabric::PortRef endport) const;
  bool manages(const Place& endport) const;
};

struct PlanInput {
  const discover::Snapshot& snapshot;
  const Settings& settings;
  std::shared_ptr<const policy::Policy> policy;
  const Exclusions& exclusions;
  const fabric::KnownLids& known_lids;
  const TableState& present;
  const Plan* previous = nullptr;
  /// If not, routes that work are kept: those of the previous plan, or else those in the switches.
  bool afresh = false;
  /// The inherited lanes are not those that are wanted.
  bool must_leave_lanes = false;
};

/// A pure function. It fails, rather than return routes that the verifier rejects.
Result<Plan> make_plan(const PlanInput& input);

/// Its two halves: all but the routes, and then those.
Result<Plan> plan_ports(const PlanInput& input);
Result<void> plan_routes(Plan& plan, const PlanInput& input);

}  // namespace weft::sm
