#include "weft/sm/plan/hidden_regions.hpp"

#include <algorithm>

#include "weft/sm/plan/found_routes.hpp"

namespace weft::sm {

HiddenRegions::HiddenRegions(const PlanInput& input, std::span<const PortRef> inlets)
    : input_(input) {
  const Topology& topology = input.snapshot.topology;
  enum class Holder : std::uint8_t { out_of_sight, switch_in_sight, host_in_sight };
  std::vector<Holder> holders(kLastUnicastLid.value + 1);
  for (const PortRef endport : topology.endports()) {
    const fabric::Port& port = topology.port(endport);
    // A port that is not running may still hold a LID that has since gone to a hidden one.
    const Guid holder = input.lids.holder_of(port.lid, input.settings.lmc);
    if (holder && holder != port.guid && !input.snapshot.inventory.carries_traffic(endport))
      continue;
    std::fill_n(holders.begin() + port.lid.value, 1U << port.lmc,
                endport.number == 0 ? Holder::switch_in_sight : Holder::host_in_sight);
  }
  for (const auto& adapter : *input.snapshot.virtual_adapters) {
    for (const VirtualHandle& port : adapter->ports) {
      const Lid lid = port->is_active() ? port->lid : port->kept_lid;
      if (!is_unicast(lid) || holders[lid.value] != Holder::out_of_sight) continue;
      virtual_hosts_.emplace(lid, adapter->port);
      // Another master may have moved a LID that is only remembered.
      if (port->is_active() && find_host(topology, *adapter))
        holders[lid.value] = Holder::host_in_sight;
    }
  }
  std::set<Lid> passing_to_switches;
  for (const PortRef inlet : inlets) {
    const SwitchTable& table = input.present.of(topology.node(inlet.node).guid);
    // A switch that fell silent during a write may still hold the entries that were to go.
    if (!table.is_wholly_known()) {
      transits_.insert(inlet);
      transits_for_hosts_.insert(inlet);
    }
    std::size_t lids = 0;
    for (std::size_t lid = 1; lid <= table.top().value; ++lid) {
      if (table.output_port(Lid(lid)) != inlet.number) continue;
      lids += is_virtual(Lid(lid)) ? 0 : 1;
      if (holders[lid] == Holder::out_of_sight) exits_[Lid(lid)].push_back(inlet);
      if (holders[lid] != Holder::out_of_sight) transits_.insert(inlet);
      if (holders[lid] == Holder::host_in_sight) transits_for_hosts_.insert(inlet);
      if (holders[lid] == Holder::switch_in_sight) passing_to_switches.insert(Lid(lid));
    }
    if (is_switch(beyond(inlet)) || lids != 1U << input.settings.lmc) shared_.insert(inlet);
    inlets_[beyond(inlet)].push_back(inlet);
  }
  add_transits_from_hosts(passing_to_switches);
}

void HiddenRegions::add_transits_from_hosts(const std::set<Lid>& switch_lids) {
  const Topology& topology = input_.snapshot.topology;
  for (const NodeIndex node : topology.switches()) {
    const Guid guid = topology.node(node).guid;
    if (is_switch(guid) && !has_hosts(guid)) continue;
    for (const Lid lid : switch_lids) {
      const PortRef end = end_of_route(input_.snapshot, input_.present, node, lid);
      if (is_transit(end)) transits_for_hosts_.insert(end);
    }
  }
}

Guid HiddenRegions::holder_of(Lid lid) const {
  return is_virtual(lid) ? virtual_hosts_.at(lid) : input_.lids.holder_of(lid, input_.settings.lmc);
}

Guid HiddenRegions::beyond(PortRef port) const {
  return input_.cables.far_end(place_of(input_.snapshot.topology, port));
}

bool HiddenRegions::has_hosts(Guid hidden) const {
  return std::ranges::any_of(std::span(input_.cables.switches().at(hidden)).subspan(1),
                             [&](Guid end) { return end && !is_switch(end); });
}

const HiddenRegions::Region& HiddenRegions::region_of(Guid hidden) {
  if (regions_.contains(hidden)) return *regions_.at(hidden);
  const auto region = std::make_shared<Region>(Region{{hidden}});
  for (std::vector<Guid> open{hidden}; !open.empty();) {
    const Guid node = open.back();
    open.pop_back();
    regions_[node] = region;
    for (const Guid end : input_.cables.switches().at(node)) {
      if (!is_switch(end)) continue;
      // If an inlet is remembered to lead to a switch, the one in sight may be its twin.
      if (input_.snapshot.topology.find(end) && !inlets_.contains(end)) {
        region->border.insert(node);
      } else if (region->switches.insert(end).second) {
        open.push_back(end);
      }
    }
  }
  return *region;
}

}  // namespace weft::sm
