#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/discover/courier.hpp"
#include "weft/sm/apply/table_state.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/sm/state/key_ring.hpp"

namespace weft::sm {

/// Why a port could not be read or programmed.
struct PortFailure {
  PortFailure(std::string_view what, std::string_view why);
  PortFailure(std::string_view what, const mad::Failure& failure);

  std::string text;
  bool is_timeout = false;
};

/// Port 0 stands for its whole switch.
using Failures = std::map<PortRef, PortFailure>;

/// What the stages of one programming share. A stage queues its SMPs on the courier and returns;
/// the next starts when all are answered. Replies update the inventory and the table state, which
/// hold what devices acknowledged, and never the plan.
struct Programming {
  discover::Courier& courier;
  const Settings& settings;
  const KeyRing& ring;
  const Plan& plan;
  Inventory& inventory;
  TableState& tables;
  /// Endports that may believe in memberships which the SA does not have, until they are told to
  /// register again. It outlasts the sweep.
  std::set<Place>& out_of_touch;
  /// Cables that the manager has taken down itself, and must not blame. It outlasts the sweep too.
  std::set<Place>& taken_down;

  /// The last plan that this master saw through, if any.
  const Plan* published = nullptr;

  /// The nodes whose ports may need a write; see focus.hpp.
  fabric::Extent focus;
  /// The nodes that may not hold what the policy gives them, once this plan is written.
  fabric::Extent in_doubt;
  /// The switches that the transition took for idle, which arming their ports must not change.
  std::set<NodeIndex> idle_switches;
  /// Those with a virtual port that could not be made to give up a key.
  std::vector<VirtualAdapter> lagging_adapters;
  /// The partitions that a port should have left, and has not. Nobody joins them.
  std::set<PKey> contested;
  bool has_held_back_keys = false;
  bool has_met_other_lanes = false;
  /// A device has refused something that the reconcilers counted on.
  bool must_prepare_again = false;

  Failures failures;
  /// Whether one of them leaves the routes incomplete, so that no further stage may run.
  bool halted = false;
  /// What turned out to have changed since the snapshot.
  discover::Scope changed;
  /// Ports that may have changed unnoticed, for the watch to read once the sweep is over.
  std::vector<PortRef> to_recheck;
  /// Running ports that must join their groups again once the SA is ready for them.
  std::vector<PortRef> to_reregister;

  const Topology& topology() const { return *plan.topology; }

  /// Whether a port is in the plan, answers, and has not failed.
  bool can_write(PortRef ref) const;
  bool is_idle(NodeIndex node) const {
    return idle_switches.contains(node) || inventory.is_idle(node);
  }
  wire::DirectedPath path_to(PortRef ref) const { return *inventory.path_to(ref); }
  mad::SmpTarget agent_of(PortRef ref) const { return discover::agent_of(inventory, ref); }

  /// Queues `job` for each port in focus, with or without a cable.
  void for_each_socket(const std::function<void(PortRef)>& job);
  /// The same for those that are cabled or a switch's port 0, and can be written to.
  void for_each_port(std::function<void(PortRef)> job);

  /// `what` follows "could not set". The port's link will not be activated.
  void fail(PortRef ref, std::string_view what, std::string_view why);
  void fail(PortRef ref, std::string_view what, const mad::Failure& failure);
  void fail(PortRef ref, PortFailure failure);
};

using Stage = std::function<void(Programming&)>;

}  // namespace weft::sm
