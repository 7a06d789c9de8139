#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/fabric/multicast_groups.hpp"
#include "weft/fabric/subnet.hpp"
#include "weft/sm/multicast/view.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/verify/multicast_verifier.hpp"

namespace weft::sm {

/// The MLIDs that a hidden switch is known to pass on to other switches, each with the ports that
/// lead there.
using Passages = std::set<std::pair<Lid, Place>>;

/// What was read of the switches that have gone out of sight.
struct HiddenTables {
  /// Takes in one of them, from the topology in which it was last seen.
  void add(const Topology& topology, NodeIndex node, const MulticastView& view);
  /// Forgets those that are in sight again.
  void keep_only_inlets(const Plan& plan);

  Passages passages;
  std::set<Place> known_inlets;  // they lead to a table that was read whole
};

struct MulticastInput {
  std::shared_ptr<const Plan> plan;
  /// Null while the plan's routes are not in the switches. Bits may then only be cleared.
  std::shared_ptr<const fabric::Subnet> subnet;
  // By SwitchIndex. A switch that is not managed has no view.
  std::vector<std::shared_ptr<const MulticastView>> views;
  std::vector<bool> writable;
  /// Sorted. They lose their bits before they are activated: the old routes were never verified
  /// beside branches that cross them.
  std::vector<PortRef> idle_trunks;
  HiddenTables hidden;
};

struct MulticastWrite {
  SwitchIndex index = 0;
  std::uint32_t modifier = 0;
  wire::MulticastForwardingTable masks;
};

/// All clearings must be acknowledged before the first addition is sent. The switches then hold a
/// part of the old trees or a part of the new ones at every moment, and never a loop.
struct MulticastChange {
  std::vector<MulticastWrite> clearings;
  std::vector<MulticastWrite> additions;
  std::vector<Fault> faults;
  /// Some additions are left out, because they could close a credit loop.
  bool is_held_back = false;
  /// A silent switch whose multicast table would close a credit loop with the plan's new routes.
  std::optional<Guid> obstacle;
};

/// The trees in the switches, as groups without an MGID. Switches where a branch ends are senders.
fabric::MulticastGroups running_groups(const MulticastInput& input);

/// Plans and verifies. It remembers only what it has read of the last unicast routes, and which
/// hidden leaves may pass a tree on.
class MulticastPlanner {
 public:
  MulticastChange plan(const MulticastInput& input, const fabric::MulticastGroups& groups);

 private:
  MulticastChange plan_safely(const MulticastInput& input, fabric::MulticastTrees trees,
                              const fabric::MulticastTrees& present,
                              const fabric::Audiences& audiences);

  const verify::MulticastVerifier& verifier_for(const Plan& plan);
  std::optional<Guid> find_obstacle(const Plan& plan, const fabric::MulticastTrees& trees);

  Passages forks_;
  std::weak_ptr<const routing::Routes> verified_routes_;
  std::vector<PortRef> verified_links_;  // beside those of the routes
  std::unique_ptr<verify::MulticastVerifier> verifier_;
};

}  // namespace weft::sm
