#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/discover/survey.hpp"
#include "weft/policy/port_policy.hpp"
#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/repair/frozen.hpp"
#include "weft/routing/router.hpp"
#include "weft/sm/apply/table_state.hpp"
#include "weft/sm/keys/key_scheme.hpp"
#include "weft/sm/plan/virtual_plan.hpp"
#include "weft/sm/settings.hpp"
#include "weft/sm/state/cable_ledger.hpp"
#include "weft/sm/state/lid_ledger.hpp"
#include "weft/sm/tenancy/key_history.hpp"
#include "weft/verify/order_proof.hpp"

namespace weft::sm {

inline constexpr std::string_view kReportBug =
    "This is a bug in weft: please report it with the output of ibnetdiscover.";

/// What the routes are to do without. A place stands for its cable, and port 0 for a whole switch.
struct Exclusions {
  std::set<Place> barred;
  std::set<Place> avoided;  // unless it is the only way through
  /// Cables that are avoided too, in this order, but only up to a share of any switch's capacity.
  std::vector<Place> unstable;
};

/// Routes, and the topology that they were made for.
struct Routing {
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const routing::Routes> routes;

  friend bool operator==(const Routing&, const Routing&) = default;
};

/// What the fabric should hold. Its nodes are numbered as in the snapshot that it was made for.
struct Plan {
  /// The cables to use, the LIDs, and the absent hosts that keep their routes.
  std::shared_ptr<const Topology> topology;
  /// The same with the Active trunks that it does without, over which old routes may still run.
  std::shared_ptr<const Topology> cabling;
  /// They have passed the verifier.
  std::shared_ptr<const routing::Routes> routes;
  /// What the switches get: the same, with the LIDs of virtual ports.
  std::shared_ptr<const routing::Routes> written;
  /// The routes that there would be if every switch answered. The next plan starts from these.
  std::shared_ptr<const routing::Routes> ideal;
  std::string verdict;
  std::shared_ptr<const policy::PortPolicy> policy;
  std::shared_ptr<const RemovedKeys> removed_keys;
  std::shared_ptr<const VirtualPlan> virtual_ports;
  Exclusions exclusions;
  /// Of `ideal`, if those routes follow their order.
  std::optional<verify::OrderProof> proof;

  /// The routes as they were before it lost or gave up some trunks, for when those return.
  std::optional<Routing> intact;
  /// If the routes do not use some new trunks yet, the topology without those; see
  /// Master::balance().
  std::shared_ptr<const Topology> routed_topology;

  /// If it follows the previous plan: both ends of the trunks that it has lost or given up.
  std::optional<std::vector<PortRef>> lost_trunks;
  /// If it follows, the nodes that may need a write other than of LFT blocks. Otherwise all.
  fabric::Extent changed;

  /// By node: whether it has a way to the manager. The others are not written to.
  std::vector<bool> managed;

  /// By SwitchIndex: whether it is managed but silent, so that `routes` has the table that it has.
  std::vector<bool> is_frozen;
  /// Whether such a table may have a turn that the order of `routes` forbids. That is safe only
  /// while no other route leads into it.
  bool breaks_order = false;
  /// The switch ports that go on carrying traffic to nodes which have never answered.
  std::vector<PortRef> inlets;
  /// Those that it cuts off for having been out of reach. If its sweep halts first, the next must.
  std::set<Place> inlets_apart;
  /// The inlets of each such node that passes no routes on to others: a host, or a leaf switch.
  std::vector<std::vector<PortRef>> hidden_leaves;
  PortRef inlet_without_multicast;  // one that leads to hosts, and to no such node
  std::vector<routing::HiddenLid> hidden;
  /// Both ends of the cables that a silent switch may rely on. They stay in use even if drained.
  std::set<Place> held_cables;
  /// What the routes treat as drained, and the drains and restores that wait for a silent switch.
  std::set<Place> drained;
  std::set<Place> postponed;
  /// Sorted: the ports by which one silent switch leads to another that has a link out of their
  /// region. What enters the region must not take these, since other packets leave it by the same
  /// way.
  std::vector<PortRef> crossings;
  /// Sorted: the switch ports whose links are Active but not in the plan, unless they lead to a
  /// host.
  std::vector<PortRef> unplanned_links;
  /// Why something silent was cut off, if it was.
  std::vector<std::string> cuts;
  /// The one among them about hidden LIDs. It holds for as long as anything is hidden.
  std::string hidden_cut;
  /// Those that some hosts lose, as no safe route leads there through the silent switches.
  std::vector<Lid> lost_lids;
  /// Sorted: those of virtual ports that a silent switch still sends to another host.
  std::vector<Lid> unrouted_lids;

  /// Set by the sweep, for the whole term of a master.
  PortKeys m_keys;

  /// Whether every port that answers is managed.
  bool whole = true;
  /// Whether routes that worked had to move, because the order of the switches changed.
  bool reordered = false;
  /// Whether these routes have first to replace tables that may rely on lanes. No SL-to-VL table
  /// in use may change under those, so lanes and QoS wait for the next plan.
  bool awaits_lanes = false;
  /// Whether the switches' tables rely on lanes that this manager has not written itself.
  bool inherits_lanes = false;
  /// The verdict on a repair that had to be replaced by fresh routes, which is a bug. Or empty.
  std::string rejected_repair;
  std::vector<Fault> faults;

  /// Whether no switch is silent or left out, and the routes are on one lane.
  bool can_be_followed() const;
  bool has_frozen_switch() const;
  bool manages(PortRef endport) const;
  bool manages(const Place& endport) const;
  /// Whether some routes may pass through a hidden switch, so that no hop may be added anywhere.
  bool has_unsure_lids() const;
  /// Whether something silent keeps a cable, or with port 0 a switch, from being drained or
  /// restored.
  bool is_held(const Place& part) const;
};

/// What a plan is asked to do besides following the fabric.
struct PlanRequests {
  /// If not, routes that work are kept: those of the previous plan, or else those in the switches.
  bool rebalance = false;
  /// The inherited lanes are not those that are wanted.
  bool leave_lanes = false;
  bool forget_absent_hosts = false;
  /// To start from, in place of the routes of the previous plan.
  std::optional<Routing> balanced;

  friend bool operator==(const PlanRequests&, const PlanRequests&) = default;
};

/// What one plan leaves to the next to save it time. No result depends on it for its safety.
struct PlanCache {
  routing::LastingGraph of_topology;
  routing::LastingGraph of_cabling;
};

struct PlanInput {
  const discover::Snapshot& snapshot;
  const Settings& settings;
  std::shared_ptr<const policy::Policy> policy;
  const Exclusions& exclusions;
  const LidLedger& lids;
  const CableLedger& cables;
  const KeyHistory& keys;
  const TableState& present;
  const Plan* previous = nullptr;
  PlanRequests requests;
  PlanCache* cache = nullptr;  // without it, no plan follows the previous one
};

/// A pure function. It fails, rather than return routes that the verifier rejects. `on_lids` gets
/// the plan without its routes, perhaps on another thread; it may change the ledger.
Result<Plan> make_plan(const PlanInput& input,
                       const std::function<void(const Plan&)>& on_lids = {});

}  // namespace weft::sm
