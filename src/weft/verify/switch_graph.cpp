#include "weft/verify/switch_graph.hpp"

#include <algorithm>

namespace weft::verify {

using fabric::kNone;

std::uint16_t lid_count_of(const fabric::Port& endport) {
  const unsigned count = 1U << endport.lmc;
  const bool is_valid = endport.lid && endport.lid.value + count - 1 <= kLastUnicastLid.value;
  return static_cast<std::uint16_t>(is_valid ? count : 0);
}

SwitchGraph::SwitchGraph(const Topology& topology, Lid unjudged)
    : hosts_(topology.switches().size()), island_of_(hosts_.size(), kNone) {
  for (const NodeIndex node : topology.switches()) {
    first_channel_.push_back(static_cast<Channel>(far_switch_.size()));
    most_ports_ = std::max(most_ports_, topology.node(node).port_count);
    for (const fabric::Port& port : topology.ports(node)) {
      far_switch_.push_back(port.peer ? topology.node(port.peer.node).switch_index : kNone);
    }
    far_switch_.push_back(kNone);
  }
  first_channel_.push_back(static_cast<Channel>(far_switch_.size()));
  find_islands();
  list_destinations(topology, unjudged);
}

PortRef SwitchGraph::exit_of(Channel channel, const Topology& topology) const {
  const auto first = std::ranges::upper_bound(first_channel_, channel) - 1;
  return {topology.switches()[first - first_channel_.begin()],
          static_cast<PortNumber>(channel - *first)};
}

void SwitchGraph::find_islands() {
  for (SwitchIndex start = 0; start < switch_count(); ++start) {
    if (island_of_[start] != kNone) continue;
    island_of_[start] = static_cast<std::uint32_t>(islands_.size());
    std::vector<SwitchIndex>& members = islands_.emplace_back(1, start);
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (Channel c = first_channel_[members[i]]; c < first_channel_[members[i] + 1]; ++c) {
        const SwitchIndex far = far_switch_[c];
        if (far == kNone || island_of_[far] != kNone) continue;
        island_of_[far] = island_of_[start];
        members.push_back(far);
      }
    }
  }
}

void SwitchGraph::list_destinations(const Topology& topology, Lid unjudged) {
  for (const fabric::Endpoint& each : topology.endpoints()) {
    const Destination destination{.endport = each.endport ? each.endport : each.socket,
                                  .home = topology.node(each.socket.node).switch_index,
                                  .port = each.socket.number,
                                  .is_host = each.is_host && each.endport,
                                  .lid_count = lid_count_of({.lid = each.lid, .lmc = each.lmc}),
                                  .lid = each.lid};
    hosts_[destination.home] += destination.is_host ? 1 : 0;
    if (destination.lid == unjudged && destination.lid_count == 1) continue;
    destinations_.push_back(destination);
  }
  std::ranges::sort(destinations_, {},
                    [](const Destination& d) { return std::pair(d.lid, d.endport); });
}

}  // namespace weft::verify
