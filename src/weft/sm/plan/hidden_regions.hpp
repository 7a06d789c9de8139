#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// What can be told of the nodes beyond some inlets. There are two witnesses: the LFTs of the
/// switches in sight, which are current, and the cable ledger, which misses cables that have been
/// moved since this manager last saw them.
class HiddenRegions {
 public:
  /// Hidden switches that the ledger has cabled to each other.
  struct Region {
    std::set<Guid> switches;
    std::set<Guid> border;  // those with a neighbour in sight
  };

  /// `inlets` are sorted. The input must outlive this.
  HiddenRegions(const PlanInput& input, std::span<const PortRef> inlets);

  // What the LFTs say.

  /// The inlets by which each LID that is not in sight leaves it.
  const std::map<Lid, std::vector<PortRef>>& exits() const { return exits_; }
  /// Whether routes to LIDs in sight go in here, and so must come out again somewhere.
  bool is_transit(PortRef inlet) const { return transits_.contains(inlet); }
  /// The same for routes to or from hosts, which multicast trees follow. Even in a whole fat tree
  /// those from one spine to another pass through a leaf.
  bool is_transit_for_hosts(PortRef inlet) const { return transits_for_hosts_.contains(inlet); }
  /// The inlets that may lead to more than one host's port.
  const std::set<PortRef>& shared_inlets() const { return shared_; }

  // What the ledgers say.

  /// The physical port that is known by a LID, or has a virtual port that is.
  Guid holder_of(Lid lid) const;
  bool is_virtual(Lid lid) const { return virtual_hosts_.contains(lid); }
  /// A switch's node GUID, or a host's port GUID; zero if nothing was ever seen there.
  Guid beyond(PortRef port) const;
  /// By beyond().
  const std::map<Guid, std::vector<PortRef>>& inlets() const { return inlets_; }
  bool is_switch(Guid node) const { return input_.cables.switches().contains(node); }
  /// Of a switch that the ledger has.
  const Region& region_of(Guid hidden);
  /// Whether a host was last seen at this switch.
  bool has_hosts(Guid hidden) const;
  /// Whether it is a switch whose region comes into sight at more than one of its switches.
  bool leads_across(Guid node) { return is_switch(node) && region_of(node).border.size() != 1; }

 private:
  void add_transits_from_hosts(const std::set<Lid>& switch_lids);

  const PlanInput& input_;
  std::map<Lid, std::vector<PortRef>> exits_;
  std::map<Lid, Guid> virtual_hosts_;
  std::set<PortRef> transits_;
  std::set<PortRef> transits_for_hosts_;
  std::set<PortRef> shared_;
  std::map<Guid, std::vector<PortRef>> inlets_;
  std::map<Guid, std::shared_ptr<Region>> regions_;
};

}  // namespace weft::sm
