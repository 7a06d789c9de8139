#include "weft/sa/route_gauge.hpp"

namespace weft::sa {
namespace {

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

Capacity capacity_of_cable(const SubnetView& view, PortRef end) {
  const fabric::Port& port = view.topology().port(end);
  return {std::min(usable_mtu(view.inventory().port(end)),
                   usable_mtu(view.inventory().port(port.peer))),
          in_half_gbps(port.rate)};
}

Capacity capacity_of_port0(const wire::PortInfo& info) {
  return {wire::is_valid(info.mtu_cap()) ? info.mtu_cap() : wire::Mtu::bytes_256,
          in_half_gbps(wire::active_rate(info, info))};
}

}  // namespace

RouteGauge::RouteGauge(const SubnetView& view)
    : view_(view), doors_(view.topology().top_lid().value + std::size_t{1}) {
  const fabric::Topology& topology = view.topology();
  for (const fabric::NodeIndex node : topology.switches()) {
    hops_per_switch_ = std::max(hops_per_switch_, topology.ports(node).size());
  }
  hops_.resize(topology.switches().size() * hops_per_switch_);
  for (const fabric::NodeIndex node : topology.switches()) {
    Hop* hops = &hops_[topology.node(node).switch_index * hops_per_switch_];
    for (unsigned number = 1; number <= topology.node(node).port_count; ++number) {
      const PortRef end{node, static_cast<PortNumber>(number)};
      const PortRef peer = topology.port(end).peer;
      if (!peer || !topology.node(peer.node).is_switch()) continue;
      hops[number] = {topology.node(peer.node).switch_index, capacity_of_cable(view, end)};
    }
  }
  for (const PortRef endport : view.endports()) {
    Door door{.capacity = endport.number == 0
                              ? capacity_of_port0(view.inventory().port(endport).info)
                              : capacity_of_cable(view, endport)};
    if (const PortRef attachment = topology.attachment(endport)) {
      door.at = topology.node(attachment.node).switch_index;
      door.port = attachment.number;
    }
    const fabric::Port& port = topology.port(endport);
    std::fill_n(doors_.begin() + port.lid.value, 1U << port.lmc, door);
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
  if (from.port == to.port) return Reading{ends, true};
  if (door_of(from).at == fabric::kNone) {
    if (view_.topology().port(from.port).peer != to.port) return std::nullopt;
    return Reading{ends, true};
  }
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
  return Reading{there.capacity, back.arrived};
}

}  // namespace weft::sa
