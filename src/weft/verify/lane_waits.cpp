#include "weft/verify/lane_waits.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weft/verify/cycles.hpp"
#include "weft/verify/route_tree.hpp"

namespace weft::verify {

using fabric::kMostLanes;
using fabric::kNone;

LaneWaits::LaneWaits(const Topology& topology, const SwitchGraph& graph,
                     const fabric::LaneMap& lanes)
    : graph_(&graph),
      lanes_(&lanes),
      ends_(graph.channel_count()),
      waits_(graph.channel_count() * kMostLanes) {
  for (SwitchIndex index = 0; index < graph.switch_count(); ++index) {
    for (unsigned port = 1; port <= graph.port_count(index); ++port) {
      const Channel channel = graph.channel(index, port);
      if (graph.far_switch(channel) == kNone) continue;
      const PortRef exit{topology.switches()[index], static_cast<PortNumber>(port)};
      ends_[channel] = {exit, index, topology.port(exit).peer.number};
      list_inputs(topology, ends_[channel]);
      ends_[channel].is_added.resize((graph.port_count(graph.far_switch(channel)) + 1) *
                                     (graph.port_count(index) + 1));
    }
  }
}

void LaneWaits::list_inputs(const Topology& topology, Ends& ends) const {
  const auto table_of = [&](PortNumber input) {
    return lanes_->table(ends.near, input, ends.exit.number);
  };
  const auto note = [&](std::vector<PortNumber>& inputs, PortNumber input) {
    if (std::ranges::count(inputs, table_of(input), table_of) == 0) inputs.push_back(input);
  };
  note(ends.endport_inputs, 0);
  for (unsigned input = 1; input <= graph_->port_count(ends.near); ++input) {
    const PortRef peer = topology.ports(ends.exit.node)[input].peer;
    if (!peer || topology.node(peer.node).is_switch()) continue;
    note(ends.endport_inputs, input);
    if (topology.node(peer.node).is_host()) note(ends.host_inputs, input);
  }
}

void LaneWaits::add(PortNumber input, Channel first, Channel second, Lid lid) {
  Ends& from = ends_[first];
  const Ends& to = ends_[second];
  const std::size_t turn = to.exit.number * (graph_->port_count(from.near) + 1) + input;
  if (from.is_added[turn]) return;
  from.is_added[turn] = true;
  const wire::SlToVlTable& here = lanes_->table(from.near, input, from.exit.number);
  const wire::SlToVlTable& there = lanes_->table(to.near, from.entry, to.exit.number);
  std::pair<unsigned, unsigned> last{kMostLanes, kMostLanes};
  for (std::size_t sl = 0; sl < wire::SlToVlTable::kEntries; ++sl) {
    const std::pair<unsigned, unsigned> lanes{here.entry(sl), there.entry(sl)};
    if (std::exchange(last, lanes) == lanes) continue;
    if (lanes.first == kMostLanes || lanes.second == kMostLanes) continue;
    std::vector<Wait>& waits = waits_[first * kMostLanes + lanes.first];
    const Queue on = second * kMostLanes + lanes.second;
    if (std::ranges::find(waits, on, &Wait::on) == waits.end()) waits.push_back({on, lid});
  }
}

void LaneWaits::add_passing(Channel before, Channel first, Channel second, Lid lid) {
  add(ends_[before].entry, first, second, lid);
}

void LaneWaits::add_entering(Channel first, Channel second, Lid lid, bool hosts_only) {
  const Ends& ends = ends_[first];
  for (const PortNumber input : hosts_only ? ends.host_inputs : ends.endport_inputs) {
    add(input, first, second, lid);
  }
}

void LaneWaits::add_routes(const ForwardingTables& tables, bool hosts_only) {
  RouteTree tree(*graph_, tables);
  std::vector<bool> entered(graph_->switch_count());
  for (const Destination& destination : graph_->destinations()) {
    if (hosts_only && !destination.is_host) continue;
    for (std::size_t offset = 0; offset < destination.lid_count; ++offset) {
      const Lid lid(destination.lid.value + offset);
      tree.follow(destination, lid);
      entered.assign(entered.size(), !hosts_only);
      for (const SwitchIndex index : tree.order() | std::views::reverse) {
        const RouteTree::Step& step = tree.from(index);
        if (!tree.arrives_from(index) || step.hops < 2) continue;
        if (!entered[index] && graph_->hosts_on(index) == 0) continue;
        entered[step.next] = true;
        const RouteTree::Step& next = tree.from(step.next);
        add_entering(step.channel, next.channel, lid, hosts_only);
        if (step.hops > 2)
          add_passing(step.channel, next.channel, tree.from(next.next).channel, lid);
      }
    }
  }
}

std::vector<LoopHop> LaneWaits::find_cycle() const {
  const auto successors = [&](Queue queue) {
    return [wait = waits_[queue].begin(), end = waits_[queue].end()]() mutable {
      return wait == end ? kNone : (wait++)->on;
    };
  };
  const std::vector<Queue> first = any_cycle(waits_.size(), successors);
  if (first.empty()) return {};
  const std::vector<Queue> cycle = shortest_cycle_through(first.front(), waits_.size(), successors);
  std::vector<LoopHop> hops;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const Queue queue = cycle[i];
    const Lid lid = std::ranges::find(waits_[queue], cycle[(i + 1) % cycle.size()], &Wait::on)->lid;
    hops.push_back(
        {ends_[queue / kMostLanes].exit, lid, static_cast<std::uint8_t>(queue % kMostLanes)});
  }
  return hops;
}

}  // namespace weft::verify
