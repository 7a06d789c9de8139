#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/plan/islands.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

/// The inlets that lead to just one port. The others may all lead to the same silent switch.
std::set<PortRef> find_host_inlets(const PlanInput& input, const HiddenRegions& hidden) {
  std::map<PortRef, std::set<unsigned>> ports_beyond;
  std::set<PortRef> shared;
  for (const auto& [lid, exits] : hidden.exits()) {
    if (hidden.is_virtual(lid)) continue;
    for (const PortRef exit : exits) ports_beyond[exit].insert(lid.value >> input.settings.lmc);
    if (exits.size() > 1) shared.insert(exits.begin(), exits.end());
  }
  std::set<PortRef> inlets;
  for (const auto& [exit, ports] : ports_beyond) {
    if (ports.size() == 1 && !shared.contains(exit) && !hidden.is_switch(hidden.beyond(exit)))
      inlets.insert(exit);
  }
  return inlets;
}

/// A host needs no route to it in order to send. So this goes by the cables that are remembered.
bool hides_removed_key(const PlanInput& input, const RemovedKeys& removed, Guid first) {
  // If the remembered switch is in sight, the ledger is wrong, and any port may be behind the
  // cable.
  if (!first || (input.cables.switches().contains(first) && input.snapshot.topology.find(first)))
    return removed.may_be_held_by({});
  std::set<Guid> is_listed;
  for (std::vector<Guid> open{first}; !open.empty();) {
    const Guid node = open.back();
    open.pop_back();
    if (!node || !is_listed.insert(node).second) continue;
    const auto ends = input.cables.switches().find(node);
    if (ends == input.cables.switches().end()) {
      if (removed.may_be_held_by(node)) return true;
    } else if (const PortRef known = input.snapshot.topology.find({node, 0});
               !known || !input.snapshot.inventory.answers(known)) {
      open.insert(open.end(), ends->second.begin() + 1, ends->second.end());
    }
  }
  return false;
}

/// The inlets that no Active links join to the manager's switch. The hosts behind them have been
/// out of its reach, so they may have missed any number of reloads.
std::vector<PortRef> find_inlets_apart(const PlanInput& input, const Plan& plan) {
  const Topology& found = input.snapshot.topology;
  const Topology running = running_links(found, input.snapshot.inventory);
  Islands islands(running);
  const PortRef start = found.attachment(input.snapshot.inventory.local);
  const bool is_blank = !start || input.snapshot.inventory.is_idle(start.node);
  std::vector<PortRef> apart;
  std::ranges::copy_if(plan.inlets, std::back_inserter(apart), [&](PortRef inlet) {
    if (input.previous != nullptr) {
      return !input.previous->manages(Place(found.node(inlet.node).guid, 0)) ||
             input.previous->inlets_apart.contains(place_of(found, inlet));
    }
    return !is_blank && islands.island_of(inlet) != islands.island_of(start);
  });
  return apart;
}

}  // namespace

void cut_inlets_to_removed_keys(const PlanInput& input, const HiddenRegions& hidden, Plan& plan) {
  const RemovedKeys& removed = *plan.removed_keys;
  std::set<PortRef> cut;
  for (const auto& [lid, ports] : hidden.exits()) {
    const bool is_hidden =
        std::ranges::binary_search(plan.hidden, lid, {}, &routing::HiddenLid::lid);
    if (is_hidden && removed.may_be_held_by(hidden.holder_of(lid)))
      cut.insert(ports.begin(), ports.end());
  }
  for (const PortRef inlet : plan.inlets) {
    if (removed.is_unknown() || hides_removed_key(input, removed, hidden.beyond(inlet)))
      cut.insert(inlet);
  }
  if (!removed.is_open()) {
    for (const PortRef inlet : find_inlets_apart(input, plan)) {
      cut.insert(inlet);
      plan.inlets_apart.insert(place_of(input.snapshot.topology, inlet));
    }
  }
  if (cut.empty()) return;

  const std::set<PortRef> host_inlets = find_host_inlets(input, hidden);
  const bool cuts_switches = !std::ranges::includes(host_inlets, cut);
  for (const PortRef inlet : plan.inlets) {
    if (cuts_switches && !host_inlets.contains(inlet)) cut.insert(inlet);
  }
  const auto is_cut = [&](PortRef port) { return cut.contains(port); };
  std::erase_if(plan.inlets, is_cut);
  for (routing::HiddenLid& each : plan.hidden) std::erase_if(each.exits, is_cut);
  plan.cuts.push_back(fmt::format(
      "Cutting off what lies beyond {}{}: it does not answer, and may hold a P_Key that the "
      "policy does not give it. It returns when it answers.",
      input.snapshot.topology.name(*cut.begin()),
      cut.size() > 1 ? " and " + count_of(cut.size() - 1, "more port") : ""));
}

}  // namespace weft::sm
