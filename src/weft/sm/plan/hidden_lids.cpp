#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/plan/found_routes.hpp"
#include "weft/sm/plan/hidden_regions.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

using routing::HiddenLid;

/// Tells by which inlets a LID's packets stay out of sight for good.
class Whereabouts {
 public:
  Whereabouts(const PlanInput& input, HiddenRegions& hidden)
      : input_(input), topology_(input.snapshot.topology), hidden_(hidden) {
    for (const auto& [guid, ends] : input.cables.switches()) {
      homes_[ends.front()] = guid;
      for (const Guid end : ends) {
        if (!end || hidden.is_switch(end)) continue;
        if (!topology_.find(guid)) seen_out_of_sight_.insert(end);
        if (!homes_.contains(end) || topology_.find(guid)) homes_[end] = guid;
      }
    }
  }

  /// Nothing if the LID is not hidden at all, and its routes only pass through a silent switch.
  std::optional<std::vector<PortRef>> sure_exits(Lid lid, const std::vector<PortRef>& exits) {
    if (auto earlier = earlier_exits(lid, exits); !earlier.empty()) return earlier;
    const Guid port = hidden_.holder_of(lid);
    const Guid home = homes_.contains(port) ? homes_.at(port) : Guid();
    if (home && !topology_.find(home))
      return exits_into(hidden_.inlets().contains(home) ? home : sole_gateway_to(home), lid, exits);
    if (home && hidden_.inlets().contains(port)) return exits_into(port, lid, exits);
    const auto leaves_sight_unless_idle = [&](NodeIndex node) {
      return input_.snapshot.inventory.is_idle(node) || leaves_sight(node, lid);
    };
    if (std::ranges::all_of(topology_.switches(), leaves_sight_unless_idle))
      return last_exits(lid, exits, static_cast<bool>(home));
    // A host that has moved may be behind an exit, while a stale table still has its old socket.
    const bool only_passes = home && !seen_out_of_sight_.contains(port) &&
                             std::ranges::includes(hidden_.shared_inlets(), exits);
    const PortRef socket = only_passes ? end_of(*topology_.find(home), lid) : PortRef();
    if (socket && hidden_.beyond(socket) == port) return std::nullopt;
    return std::vector<PortRef>();
  }

 private:
  PortRef end_of(NodeIndex from, Lid lid) const {
    return end_of_route(input_.snapshot, input_.present, from, lid);
  }

  bool leaves_sight(NodeIndex from, Lid lid) const {
    const PortRef end = end_of(from, lid);
    return end && input_.snapshot.inventory.leads_out_of_sight(end);
  }

  /// Of the hidden switches that are joined to this one, the only one with a neighbour in sight.
  Guid sole_gateway_to(Guid node) {
    const std::set<Guid>& border = hidden_.region_of(node).border;
    return border.size() == 1 ? *border.begin() : Guid();
  }

  /// With two hidden spines, a route may enter one, come out again, and stay behind the other. Or
  /// it may go on from one hidden switch to another, and wait there behind packets that are on
  /// their way back into sight. Either could close a credit loop with new routes.
  /// A host that `has_moved` may be on a cable that the ledger takes for a switch's.
  std::vector<PortRef> last_exits(Lid lid, const std::vector<PortRef>& exits, bool has_moved) {
    std::vector<PortRef> last = exits;
    std::erase_if(last, [&](PortRef exit) {
      const Guid node = hidden_.beyond(exit);
      if (hidden_.leads_across(node)) return true;
      const bool is_in_doubt = has_moved && hidden_.is_switch(node);
      if (!hidden_.is_transit(exit) && !is_in_doubt) return false;
      // No route turns back, so it cannot come out at a port that is itself an exit.
      return node && !is_in_doubt ? exits_into(node, lid, {exit}).empty()
                                  : !std::ranges::includes(exits, hidden_.inlets().at(node));
    });
    return last;
  }

  std::vector<PortRef> earlier_exits(Lid lid, std::vector<PortRef> exits) const {
    if (input_.previous == nullptr) return {};
    const auto old = std::ranges::lower_bound(input_.previous->hidden, lid, {}, &HiddenLid::lid);
    if (old == input_.previous->hidden.end() || old->lid != lid || !old->can_mend) return {};
    const auto former_place = [&](PortRef was) {
      return place_of(*input_.previous->topology, was);
    };
    std::erase_if(exits, [&](PortRef exit) {
      return std::ranges::count(old->exits, place_of(topology_, exit), former_place) == 0;
    });
    return exits;
  }

  /// Those of `exits` that lead into `node`, where the ledger last saw `lid`. It may have moved
  /// since, so this is believed only if every neighbour of the node routes the LID into it.
  std::vector<PortRef> exits_into(Guid node, Lid lid, std::vector<PortRef> exits) const {
    if (!node || !hidden_.inlets().contains(node)) return {};
    const std::vector<PortRef>& inlets = hidden_.inlets().at(node);
    const auto is_inlet = [&](PortRef port) { return std::ranges::binary_search(inlets, port); };
    const auto enters_node = [&](PortRef inlet) { return is_inlet(end_of(inlet.node, lid)); };
    const auto stays_hidden = [&](PortRef inlet) { return leaves_sight(inlet.node, lid); };
    const bool is_to_host = inlets.size() == 1 && !hidden_.shared_inlets().contains(inlets.front());
    if (!std::ranges::all_of(inlets, enters_node) ||
        !(is_to_host || std::ranges::all_of(hidden_.shared_inlets(), stays_hidden)))
      return {};
    std::erase_if(exits, std::not_fn(is_inlet));
    return exits;
  }

  const PlanInput& input_;
  const Topology& topology_;
  HiddenRegions& hidden_;
  tsl::robin_map<Guid, Guid> homes_;  // the switch of each port
  std::set<Guid> seen_out_of_sight_;  // hosts that a hidden switch is remembered to have
};

void list_hidden_lids(const PlanInput& input, HiddenRegions& hidden, bool drops_unsure,
                      Plan& plan) {
  Whereabouts whereabouts(input, hidden);
  std::vector<HiddenLid> as_found;
  std::vector<PortRef> unsure;
  for (const auto& [lid, exits] : hidden.exits()) {
    auto sure = whereabouts.sure_exits(lid, exits);
    if (!sure) continue;
    std::erase_if(*sure, [&](PortRef exit) {
      // A cable that loses SMPs may lead straight back to the switch in sight that it led to.
      const Guid node = hidden.beyond(exit);
      if (hidden.is_switch(node) && input.snapshot.topology.find(node)) return true;
      // A silent switch cannot be kept from sending other packets through with them.
      return !input.snapshot.inventory.answers(exit) &&
             (hidden.is_transit(exit) || hidden.leads_across(node));
    });
    if (sure->empty()) unsure.push_back(exits.front());
    if (!sure->empty()) plan.hidden.push_back({lid, *sure, true});
    as_found.push_back({lid, exits, *sure == exits});
  }
  if (unsure.empty()) return;
  if (!drops_unsure) return void(plan.hidden = std::move(as_found));
  plan.hidden_cut = fmt::format(
      "Cutting off {} beyond {}: routes have to change, and could deadlock with those "
      "through a switch that does not answer. They return when it answers.",
      count_of(unsure.size(), "LID"), input.snapshot.topology.name(unsure.front()));
}

/// The cable of a host carries the route to its LID, and none that passes through.
bool is_other_than_host(const PlanInput& input, const HiddenRegions& hidden, PortRef inlet) {
  const auto lid = input.lids.known().find(hidden.beyond(inlet));
  const SwitchTable& table = input.present.of(input.snapshot.topology.node(inlet.node).guid);
  return hidden.is_transit(inlet) ||
         (lid != input.lids.known().end() && table.output_port(lid->second) != inlet.number);
}

std::vector<std::vector<PortRef>> list_hidden_leaves(const PlanInput& input,
                                                     HiddenRegions& hidden) {
  const auto is_belied = [&](PortRef inlet) { return is_other_than_host(input, hidden, inlet); };
  const auto is_transit = [&](PortRef inlet) {
    // A switch that can be written to loses its routes that only pass through.
    return input.snapshot.inventory.answers(inlet) ? hidden.is_transit_for_hosts(inlet)
                                                   : hidden.is_transit(inlet);
  };
  const auto master_at = [&](PortRef inlet) {
    return input.snapshot.inventory.port({inlet.node, 0}).info.master_sm_lid();
  };
  // A cable that has been moved since the ledger saw it may lead to any hidden switch.
  bool has_moved_cable = false;
  std::vector<std::vector<PortRef>> leaves;
  for (const auto& [node, inlets] : hidden.inlets()) {
    const bool is_misplaced = input.snapshot.topology.find(node) ||
                              (!hidden.is_switch(node) && std::ranges::any_of(inlets, is_belied));
    has_moved_cable = has_moved_cable || is_misplaced || !node;
    // Two masters that each saw some of a switch's cables may each have given it a multicast
    // branch. It would pass packets from one to the other, though only one is left in sight.
    const bool had_one_master =
        std::ranges::adjacent_find(inlets, std::not_equal_to(), master_at) == inlets.end();
    if (is_misplaced || !had_one_master || std::ranges::any_of(inlets, is_transit)) continue;
    // A spine that no route passes any more is still no leaf: its MFT passes packets on.
    if (!hidden.is_switch(node) ||
        (hidden.region_of(node).switches.size() == 1 && hidden.has_hosts(node)))
      leaves.push_back(inlets);
  }
  std::erase_if(leaves, [&](const std::vector<PortRef>& inlets) {
    const Guid node = hidden.beyond(inlets.front());
    if (node) return has_moved_cable && hidden.is_switch(node);
    // A cable that was never seen may lead to a switch that other inlets are known to reach.
    const auto is_shared = [&](PortRef inlet) { return hidden.shared_inlets().contains(inlet); };
    return std::ranges::any_of(inlets, is_shared) &&
           !std::ranges::includes(inlets, hidden.shared_inlets());
  });
  return leaves;
}

/// One that leads to hosts which get no multicast, if there is any.
PortRef find_inlet_without_multicast(HiddenRegions& hidden, const Plan& plan) {
  const auto has_hosts = [&](Guid node) { return hidden.has_hosts(node); };
  for (const auto& [node, inlets] : hidden.inlets()) {
    if (std::ranges::count(plan.hidden_leaves, inlets) == 0 &&
        (!hidden.is_switch(node) ||
         std::ranges::any_of(hidden.region_of(node).switches, has_hosts)))
      return inlets.front();
  }
  return {};
}

}  // namespace

void find_hidden_lids(const PlanInput& input, bool drops_unsure, Plan& plan) {
  for (const PortRef port : input.snapshot.topology.switch_sockets()) {
    if (input.snapshot.inventory.leads_out_of_sight(port)) plan.inlets.push_back(port);
  }
  if (plan.inlets.empty()) return;
  HiddenRegions hidden(input, plan.inlets);
  if (input.previous) plan.hidden_cut = input.previous->hidden_cut;
  list_hidden_lids(input, hidden, drops_unsure, plan);
  if (!plan.hidden_cut.empty()) plan.cuts.push_back(plan.hidden_cut);
  cut_inlets_to_removed_keys(input, hidden, plan);
  HiddenRegions remaining(input, plan.inlets);
  plan.hidden_leaves = list_hidden_leaves(input, remaining);
  plan.inlet_without_multicast = find_inlet_without_multicast(remaining, plan);
}

}  // namespace weft::sm
