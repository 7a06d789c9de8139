#pragma once

#include <set>

#include "weft/fabric/virtual_directory.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// Why a virtual port that is up cannot be given all that the policy has for it.
enum class Obstacle : std::uint8_t {
  none,
  refused,    // its GUID
  unplanned,  // the next plan has to see it first
  no_lid,
  no_route,   // past a silent switch
  no_room,    // in the P_Key table of the switch port
  gate_lags,  // a write to the switch port has failed, and sweeps try again
};

/// The latest plan and the fabric that it was made for, as they bear on virtual ports. It sends
/// nothing.
struct VirtualScene {
  std::shared_ptr<const Plan> plan;
  Inventory inventory;
  /// The manager's files may be out of date, so only a plan can say what a new port gets.
  bool has_doubts = false;
  /// Every port that must lose a key under this plan has lost it, but for these partitions.
  bool has_removed_keys = false;
  std::set<PKey> contested;

  const VirtualPlan& ports() const { return *plan->virtual_ports; }
  /// None unless it is in the plan, and can be reached.
  PortRef reachable_host(const VirtualAdapter& adapter) const;

  Obstacle obstacle_for(const VirtualAdapter& adapter, const VirtualPort& port) const;
  /// For one that runs.
  Lid lid_for(const VirtualPort& port) const;
  /// The way from `table` to the keys that a virtual port should have.
  policy::KeyTableChange change_for(const VirtualPort& port, std::span<const PKey> table) const;
  /// Whether any of its virtual ports may hold a key that it must lose.
  bool must_remove_keys(const VirtualAdapter& adapter) const;
  /// The table that virtual port 0 should have now.
  std::vector<PKey> base_table(const VirtualAdapter& adapter) const;

  /// `port` as the SA is to see it. One in Init is served only if it `is_activated`.
  VirtualPort as_served(const VirtualAdapter& adapter, VirtualPort port,
                        bool is_activated = false) const;

 private:
  policy::PortKeys wanted_keys(const VirtualPort& port) const;
  bool is_judged(const VirtualPort& port) const;
};

/// Whether two tables differ, apart from free entries at their ends.
bool differ(std::span<const PKey> a, std::span<const PKey> b);

}  // namespace weft::sm
