#include "weft/sm/plan/hidden_lids.hpp"

#include <algorithm>
#include <map>

#include "weft/base/text.hpp"
#include "weft/sm/plan/found_routes.hpp"
#include "weft/sm/plan/hidden_keys.hpp"

namespace weft::sm {
namespace {

using routing::HiddenLid;

std::vector<PortRef> list_inlets(const discover::Snapshot& snapshot) {
  std::vector<PortRef> inlets;
  for (const NodeIndex node : snapshot.topology.switches()) {
    for (unsigned number = 1; number <= snapshot.topology.node(node).port_count; ++number) {
      const PortRef port{node, static_cast<PortNumber>(number)};
      if (snapshot.inventory.leads_out_of_sight(port)) inlets.push_back(port);
    }
  }
  return inlets;
}

std::vector<bool> lids_in_sight(const Topology& topology) {
  std::vector<bool> is_seen(kLastUnicastLid.value + 1);
  for (const PortRef endport : topology.endports()) {
    const fabric::Port& port = topology.port(endport);
    std::fill_n(is_seen.begin() + port.lid.value, 1U << port.lmc, true);
  }
  return is_seen;
}

/// The inlets by which routes go to LIDs that are in sight, and so must come out again somewhere.
std::set<PortRef> find_transits(const PlanInput& input, std::span<const PortRef> inlets) {
  const std::vector<bool> is_seen = lids_in_sight(input.snapshot.topology);
  std::set<PortRef> transits;
  for (const PortRef inlet : inlets) {
    const SwitchTable& table = input.present.of(input.snapshot.topology.node(inlet.node).guid);
    // A switch that fell silent during a write may still hold the entries that were to go.
    if (!table.is_wholly_known()) transits.insert(inlet);
    for (std::size_t lid = 1; lid <= table.top().value; ++lid) {
      if (is_seen[lid] && table.output_port(Lid(lid)) == inlet.number) transits.insert(inlet);
    }
  }
  return transits;
}

/// Tells by which inlets a LID's packets stay out of sight for good.
class Whereabouts {
 public:
  Whereabouts(const PlanInput& input, std::span<const PortRef> inlets,
              const std::set<PortRef>& transits)
      : input_(input), topology_(input.snapshot.topology), transits_(transits) {
    for (const PortRef inlet : inlets)
      inlets_to_[input.cables.far_end(fabric::place_of(topology_, inlet))].push_back(inlet);
    for (const PortRef inlet : inlets) {
      const SwitchTable& table = input.present.of(topology_.node(inlet.node).guid);
      std::size_t lids = 0;
      for (std::size_t lid = 1; lid <= table.top().value; ++lid)
        lids += table.output_port(Lid(lid)) == inlet.number ? 1 : 0;
      const bool is_to_switch = input.cables.switches().contains(
          input.cables.far_end(fabric::place_of(topology_, inlet)));
      if (is_to_switch || lids != 1U << input.settings.lmc) shared_.insert(inlet);
    }
    for (const auto& [guid, ends] : input.cables.switches()) {
      homes_[ends.front()] = guid;
      for (const Guid end : ends) {
        const bool is_host = end && !input.cables.switches().contains(end);
        if (is_host && !topology_.find(guid)) seen_out_of_sight_.insert(end);
        if (is_host && (!homes_.contains(end) || topology_.find(guid))) homes_[end] = guid;
      }
    }
  }

  /// Nothing if the LID is not hidden at all, and its routes only pass through a silent switch.
  std::optional<std::vector<PortRef>> sure_exits(Lid lid, const std::vector<PortRef>& exits) {
    if (auto earlier = earlier_exits(lid, exits); !earlier.empty()) return earlier;
    const Guid port = input_.lids.holder_of(lid, input_.settings.lmc);
    const auto home = homes_.find(port);
    const bool is_known = home != homes_.end();
    if (is_known && !topology_.find(home->second))
      return exits_into(
          inlets_to_.contains(home->second) ? home->second : sole_gateway_to(home->second), lid,
          exits);
    if (is_known && inlets_to_.contains(port)) return exits_into(port, lid, exits);
    if (all_routes_leave_sight(lid)) return last_exits(lid, exits);
    const auto is_at_socket = [&] {
      const PortRef end = end_of(*topology_.find(home->second), lid);
      return end && input_.cables.far_end(fabric::place_of(topology_, end)) == port;
    };
    // A host that has moved may be behind an exit, while a stale table still has its old socket.
    const bool only_passes =
        !seen_out_of_sight_.contains(port) &&
        std::ranges::all_of(exits, [&](PortRef exit) { return shared_.contains(exit); });
    return is_known && only_passes && is_at_socket() ? std::nullopt
                                                     : std::optional(std::vector<PortRef>());
  }

 private:
  PortRef end_of(NodeIndex from, Lid lid) const {
    return end_of_route(input_.snapshot, input_.present, from, lid);
  }

  bool all_routes_leave_sight(Lid lid) const {
    return std::ranges::all_of(topology_.switches(), [&](NodeIndex node) {
      if (input_.snapshot.inventory.is_idle(node)) return true;
      const PortRef end = end_of(node, lid);
      return end && input_.snapshot.inventory.leads_out_of_sight(end);
    });
  }

  /// With two hidden spines, a route may enter one, come out again, and stay behind the other. Or
  /// it may go on from one hidden switch to another, and wait there behind packets that are on
  /// their way back into sight. Either could close a credit loop with new routes.
  std::vector<PortRef> last_exits(Lid lid, std::vector<PortRef> exits) {
    const auto is_exit = [all = exits](PortRef inlet) {
      return std::ranges::binary_search(all, inlet);
    };
    std::erase_if(exits, [&](PortRef exit) {
      const Guid node = input_.cables.far_end(fabric::place_of(topology_, exit));
      if (input_.cables.switches().contains(node) && !sole_gateway_to(node)) return true;
      if (!transits_.contains(exit)) return false;
      // No route turns back, so it cannot come out at a port that is itself an exit.
      return node ? exits_into(node, lid, {exit}).empty()
                  : !std::ranges::all_of(inlets_to_.at(node), is_exit);
    });
    return exits;
  }

  std::vector<PortRef> earlier_exits(Lid lid, std::vector<PortRef> exits) const {
    if (input_.previous == nullptr) return {};
    const auto old = std::ranges::lower_bound(input_.previous->hidden, lid, {}, &HiddenLid::lid);
    if (old == input_.previous->hidden.end() || old->lid != lid || !old->can_mend) return {};
    std::erase_if(exits, [&](PortRef exit) {
      return std::ranges::count(old->exits, fabric::place_of(topology_, exit), [&](PortRef was) {
               return fabric::place_of(*input_.previous->topology, was);
             }) == 0;
    });
    return exits;
  }

  /// Those of `exits` that lead into `node`, where the ledger last saw `lid`. It may have moved
  /// since, so this is believed only if every neighbour of the node routes the LID into it.
  std::vector<PortRef> exits_into(Guid node, Lid lid, std::vector<PortRef> exits) const {
    const auto inlets = inlets_to_.find(node);
    if (!node || inlets == inlets_to_.end()) return {};
    const auto is_inlet = [&](PortRef port) {
      return std::ranges::binary_search(inlets->second, port);
    };
    if (!std::ranges::all_of(inlets->second,
                             [&](PortRef inlet) { return is_inlet(end_of(inlet.node, lid)); }))
      return {};
    const auto leaves_sight = [&](NodeIndex from) {
      const PortRef end = end_of(from, lid);
      return end && input_.snapshot.inventory.leads_out_of_sight(end);
    };
    const bool is_to_host = inlets->second.size() == 1 && !shared_.contains(inlets->second.front());
    if (!is_to_host && !std::ranges::all_of(shared_, leaves_sight, &PortRef::node)) return {};
    std::erase_if(exits, std::not_fn(is_inlet));
    return exits;
  }

  /// Of the hidden switches that are joined to this one, the only one with a neighbour in sight.
  Guid sole_gateway_to(Guid hidden) {
    if (const auto known = gateways_.find(hidden); known != gateways_.end()) return known->second;
    std::vector<Guid> region{hidden};
    std::set<Guid> is_listed{hidden};
    std::set<Guid> border;
    for (std::size_t next = 0; next < region.size(); ++next) {
      for (const Guid end : input_.cables.switches().at(region[next])) {
        if (!input_.cables.switches().contains(end)) continue;
        // If an inlet is remembered to lead to a switch, the one in sight may be its twin.
        if (topology_.find(end) && !inlets_to_.contains(end)) {
          border.insert(region[next]);
        } else if (is_listed.insert(end).second) {
          region.push_back(end);
        }
      }
    }
    for (const Guid each : region) gateways_[each] = border.size() == 1 ? *border.begin() : Guid();
    return gateways_[hidden];
  }

  const PlanInput& input_;
  const Topology& topology_;
  const std::set<PortRef>& transits_;
  std::map<Guid, std::vector<PortRef>> inlets_to_;
  tsl::robin_map<Guid, Guid> homes_;  // the switch of each port
  std::set<Guid> seen_out_of_sight_;  // hosts that a hidden switch is remembered to have
  std::map<Guid, Guid> gateways_;
  std::set<PortRef> shared_;  // the inlets that may lead to more than a host
};

Exits list_exits(const PlanInput& input, std::span<const PortRef> inlets) {
  const Topology& topology = input.snapshot.topology;
  const std::vector<bool> is_seen = lids_in_sight(topology);
  Exits exits;
  for (const PortRef inlet : inlets) {
    const SwitchTable& table = input.present.of(topology.node(inlet.node).guid);
    for (std::size_t lid = 1; lid <= table.top().value; ++lid) {
      if (!is_seen[lid] && table.output_port(Lid(lid)) == inlet.number)
        exits[Lid(lid)].push_back(inlet);
    }
  }
  return exits;
}

void list_hidden_lids(const PlanInput& input, const Exits& all, bool drops_unsure, Plan& plan) {
  const std::set<PortRef> transits = find_transits(input, plan.inlets);
  Whereabouts whereabouts(input, plan.inlets, transits);
  std::vector<HiddenLid> as_found;
  std::vector<PortRef> unsure;
  for (const auto& [lid, exits] : all) {
    auto sure = whereabouts.sure_exits(lid, exits);
    if (!sure) continue;
    // A silent switch cannot be kept from sending other packets through with them.
    std::erase_if(*sure, [&](PortRef exit) {
      return transits.contains(exit) && !input.snapshot.inventory.answers(exit);
    });
    if (sure->empty()) {
      unsure.push_back(exits.front());
    } else {
      plan.hidden.push_back({lid, *sure, true});
    }
    as_found.push_back({lid, exits, *sure == exits});
  }
  if (unsure.empty()) return;
  if (!drops_unsure) return void(plan.hidden = std::move(as_found));
  plan.hidden_cut = fmt::format(
      "Cutting off {} beyond {}: routes have to change, and could deadlock with those "
      "through a switch that does not answer. They return when it answers.",
      count_of(unsure.size(), "LID"), input.snapshot.topology.name(unsure.front()));
}

std::vector<std::vector<PortRef>> list_hidden_leaves(const PlanInput& input,
                                                     std::span<const PortRef> inlets) {
  const Topology& topology = input.snapshot.topology;
  const std::set<PortRef> transits = find_transits(input, inlets);
  const auto carries_transit = [&](PortRef inlet) { return transits.contains(inlet); };
  std::map<Guid, std::vector<PortRef>> inlets_to;
  for (const PortRef inlet : inlets)
    inlets_to[input.cables.far_end(fabric::place_of(topology, inlet))].push_back(inlet);
  // The cable of a host carries the route to its LID, and none that passes through.
  const auto is_belied = [&](const auto& entry) {
    const Guid node = entry.first;
    const auto lid = input.lids.known().find(node);
    return !input.cables.switches().contains(node) &&
           std::ranges::any_of(entry.second, [&](PortRef inlet) {
             return carries_transit(inlet) ||
                    (lid != input.lids.known().end() &&
                     input.present.of(topology.node(inlet.node).guid).output_port(lid->second) !=
                         inlet.number);
           });
  };
  // A cable that has been moved since the ledger saw it may lead to any hidden switch.
  const bool has_moved_cable = std::erase_if(inlets_to, is_belied) != 0 ||
                               std::ranges::any_of(inlets_to, [&](const auto& entry) {
                                 return !entry.first || topology.find(entry.first);
                               });
  std::vector<std::vector<PortRef>> leaves;
  for (auto& [node, ports] : inlets_to) {
    const auto ends = input.cables.switches().find(node);
    const bool has_hidden_neighbour =
        ends != input.cables.switches().end() &&
        (has_moved_cable || std::ranges::any_of(std::span(ends->second).subspan(1), [&](Guid end) {
           return input.cables.switches().contains(end) && !topology.find(end);
         }));
    // Without hosts, its MFT can only pass packets on, though the routes may have left it since.
    const bool is_spine = ends != input.cables.switches().end() &&
                          std::ranges::all_of(std::span(ends->second).subspan(1), [&](Guid end) {
                            return !end || input.cables.switches().contains(end);
                          });
    // Of two masters that each saw a part of its cables, one may have cleared a second branch.
    const auto master_at = [&](PortRef inlet) {
      return input.snapshot.inventory.port({inlet.node, 0}).info.master_sm_lid();
    };
    const bool had_two_masters = std::ranges::any_of(
        ports,
        [&, first = master_at(ports.front())](PortRef inlet) { return master_at(inlet) != first; });
    if (!topology.find(node) && !has_hidden_neighbour && !is_spine && !had_two_masters &&
        std::ranges::none_of(ports, carries_transit))
      leaves.push_back(std::move(ports));
  }
  return leaves;
}

}  // namespace

void find_hidden_lids(const PlanInput& input, bool drops_unsure, Plan& plan) {
  plan.inlets = list_inlets(input.snapshot);
  if (plan.inlets.empty()) return;
  const Exits exits = list_exits(input, plan.inlets);
  if (input.previous) plan.hidden_cut = input.previous->hidden_cut;
  list_hidden_lids(input, exits, drops_unsure, plan);
  if (!plan.hidden_cut.empty()) plan.cuts.push_back(plan.hidden_cut);
  cut_inlets_to_removed_keys(input, exits, plan);
  plan.hidden_leaves = list_hidden_leaves(input, plan.inlets);
}

}  // namespace weft::sm
