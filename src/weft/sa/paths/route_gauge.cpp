#include "weft/sa/paths/route_gauge.hpp"

#include <span>

namespace weft::sa {
namespace {

constexpr std::size_t kMostTrunksTraced = 128;

wire::Mtu usable_mtu(const fabric::PortRecord& port) {
  wire::Mtu mtu = port.info.mtu_cap();
  if (!wire::is_valid(mtu)) mtu = wire::Mtu::bytes_256;
  // Before a link is armed, its NeighborMTU may be yet to be set.
  const bool is_set = port.is_active() && wire::is_valid(port.info.neighbor_mtu());
  return is_set ? std::min(mtu, port.info.neighbor_mtu()) : mtu;
}

std::uint16_t in_half_gbps(wire::LinkRate rate) {
  return static_cast<std::uint16_t>(rate.nominal_gbps() * 2);
}

/// By PortIndex. The inventory is too large to jump about in.
std::vector<wire::Mtu> usable_mtus(const SubnetView& view) {
  std::vector<wire::Mtu> mtus;
  mtus.reserve(view.topology().port_count());
  for (const fabric::NodeRecord& node : view.inventory().nodes) {
    std::ranges::transform(node.ports, std::back_inserter(mtus), usable_mtu);
  }
  return mtus;
}

Capacity capacity_of_cable(const Topology& topology, std::span<const wire::Mtu> mtus, PortRef end) {
  const fabric::Port& port = topology.port(end);
  // Hosts take a path's rate as their limit, so a link whose rate is not known must set none.
  return {std::min(mtus[topology.index_of(end)], mtus[topology.index_of(port.peer)]),
          port.rate.nominal_gbps() == 0 ? Capacity().half_gbps : in_half_gbps(port.rate)};
}

Capacity capacity_of_port0(const wire::PortInfo& info) {
  return {wire::is_valid(info.mtu_cap()) ? info.mtu_cap() : wire::Mtu::bytes_256,
          in_half_gbps(wire::active_rate(info, info))};
}

}  // namespace

RouteGauge::RouteGauge(const SubnetView& view)
    : view_(view), doors_(view.topology().top_lid().value + std::size_t{1}) {
  const std::vector<wire::Mtu> mtus = usable_mtus(view);
  chart_trunks(mtus);
  chart_doors(mtus);
  note_assured_capacities();
}

void RouteGauge::chart_trunks(std::span<const wire::Mtu> mtus) {
  const Topology& topology = view_.topology();
  for (const NodeIndex node : topology.switches()) {
    hops_per_switch_ = std::max(hops_per_switch_, topology.ports(node).size());
  }
  hops_.resize(topology.switches().size() * hops_per_switch_);
  for (const NodeIndex node : topology.switches()) {
    Hop* hops = &hops_[topology.node(node).switch_index * hops_per_switch_];
    for (const PortRef end : topology.sockets(node)) {
      if (!topology.is_trunk(end)) continue;
      hops[end.number] = {topology.node(topology.port(end).peer.node).switch_index,
                          capacity_of_cable(topology, mtus, end)};
    }
  }
}

void RouteGauge::chart_doors(std::span<const wire::Mtu> mtus) {
  const Topology& topology = view_.topology();
  for (const PortRef endport : view_.endports()) {
    Door door{.capacity = endport.number == 0
                              ? capacity_of_port0(view_.inventory().port(endport).info)
                              : capacity_of_cable(topology, mtus, endport)};
    if (const PortRef attachment = topology.attachment(endport)) {
      door.at = topology.node(attachment.node).switch_index;
      door.port = attachment.number;
    }
    const fabric::Port& port = topology.port(endport);
    std::fill_n(doors_.begin() + port.lid.value, 1U << port.lmc, door);
  }
}

/// Those that are cabled to the manager's. Routes are promised among these only.
std::vector<bool> RouteGauge::managed_switches() const {
  std::vector<bool> reached(view_.topology().switches().size());
  std::vector<SwitchIndex> frontier;
  const auto reach = [&](SwitchIndex index) {
    if (index == fabric::kNone || reached[index]) return;
    reached[index] = true;
    frontier.push_back(index);
  };
  reach(doors_[view_.lid_of(view_.local()).value].at);
  while (!frontier.empty()) {
    const std::size_t first = frontier.back() * hops_per_switch_;
    frontier.pop_back();
    for (const Hop& hop : std::span(hops_).subspan(first, hops_per_switch_)) reach(hop.next);
  }
  return reached;
}

void RouteGauge::note_assured_capacities() {
  const std::vector<bool> managed = managed_switches();
  const auto leads_to_host = [&](const Door& door) { return door.port != 0 && managed[door.at]; };
  Capacity widest{wire::Mtu::bytes_256, 0};
  for (const Door& door : doors_) {
    if (!leads_to_host(door)) continue;
    widest = {std::max(widest.mtu, door.capacity.mtu),
              std::max(widest.half_gbps, door.capacity.half_gbps)};
  }
  std::vector<std::size_t> narrow;  // in hops_
  for (std::size_t i = 0; i < hops_.size(); ++i) {
    if (!hops_[i].capacity.covers(widest)) narrow.push_back(i);
  }
  // The slowest few are traced to the LIDs that use them. The rest count against every LID.
  std::ranges::sort(narrow, {}, [&](std::size_t i) { return hops_[i].capacity.half_gbps; });
  for (; narrow.size() > kMostTrunksTraced; narrow.pop_back()) {
    widest.narrow_to(hops_[narrow.back()].capacity);
  }
  for (Door& door : doors_) {
    if (leads_to_host(door)) door.assured = widest;
  }
  for (const std::size_t i : narrow) {
    const fabric::TableRow& row = view_.tables().row(i / hops_per_switch_);
    const auto port = static_cast<PortNumber>(i % hops_per_switch_);
    for (std::size_t lid = 0; lid < std::min(row.size(), doors_.size()); ++lid) {
      if (row[lid] == port) doors_[lid].assured.narrow_to(hops_[i].capacity);
    }
  }
}

void RouteGauge::step(Walk& walk) const {
  if (walk.at == fabric::kNone) return;
  const PortNumber out = view_.tables().output_port(walk.at, walk.destination);
  walk.arrived = walk.at == walk.exit.at && out == walk.exit.port;
  const Hop hop = out < hops_per_switch_ ? hops_[walk.at * hops_per_switch_ + out] : Hop{};
  walk.capacity.narrow_to(hop.capacity);
  walk.at = hop.next;
}

std::optional<RouteGauge::Reading> RouteGauge::measure(PathEnd from, PathEnd to) const {
  Capacity ends = door_of(from).capacity;
  ends.narrow_to(door_of(to).capacity);
  if (from.port == to.port) return Reading{ends, ends};
  if (door_of(from).at == fabric::kNone) {
    if (view_.topology().port(from.port).peer != to.port) return std::nullopt;
    return Reading{ends, ends};
  }
  Capacity assured = door_of(from).assured;
  assured.narrow_to(door_of(to).assured);
  if (assured.half_gbps != 0 && assured.covers(ends)) return Reading{ends, ends};
  return follow(from, to, ends);
}

std::optional<RouteGauge::Reading> RouteGauge::follow(PathEnd from, PathEnd to,
                                                      Capacity ends) const {
  // In step, so that the two walks wait for memory together. The bound only guards against a loop.
  Walk there{door_of(from).at, to.lid, door_of(to), ends};
  Walk back{door_of(to).at, from.lid, door_of(from), ends};
  for (std::size_t left = view_.tables().switch_count(); left > 0; --left) {
    step(there);
    step(back);
    if (there.at == fabric::kNone && back.at == fabric::kNone) break;
  }
  if (!there.arrived) return std::nullopt;
  if (back.arrived) there.capacity.mtu = std::min(there.capacity.mtu, back.capacity.mtu);
  return Reading{there.capacity, back.arrived ? std::optional(back.capacity) : std::nullopt};
}

}  // namespace weft::sa
