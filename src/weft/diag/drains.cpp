#include "weft/diag/drains.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::diag {
namespace {

template <class IsInUse>
std::size_t count_hosts_reached(const Topology& topology, IsInUse is_in_use, PortRef start,
                                PortRef without) {
  const auto is_open = [&](PortRef end) {
    return end != without && PortRef{end.node, 0} != without && is_in_use(end);
  };
  std::vector<bool> reached(topology.nodes().size());
  std::vector<PortRef> exits;
  const auto enter = [&](NodeIndex node) {
    reached[node] = true;
    for (const PortRef socket : topology.sockets(node)) exits.push_back(socket);
  };
  topology.node(start.node).is_switch() ? enter(start.node) : exits.push_back(start);
  std::size_t hosts = 0;
  while (!exits.empty()) {
    const PortRef near = exits.back();
    exits.pop_back();
    const PortRef far = topology.port(near).peer;
    if (!is_open(near) || !is_open(far)) continue;
    if (topology.node(far.node).is_host()) ++hosts;
    if (topology.node(far.node).is_switch() && !reached[far.node]) enter(far.node);
  }
  return hosts;
}

template <class IsInUse>
bool has_detour(const Topology& topology, IsInUse is_in_use, PortRef trunk) {
  if (!topology.is_trunk(trunk)) return false;
  std::vector<bool> reached(topology.nodes().size());
  std::vector<NodeIndex> queue{trunk.node};
  reached[trunk.node] = true;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const PortRef near : topology.sockets(queue[next])) {
      const NodeIndex far = topology.port(near).peer.node;
      if (near == trunk || !topology.is_trunk(near) || reached[far] || !is_in_use(near)) continue;
      if (far == topology.port(trunk).peer.node) return true;
      reached[far] = true;
      queue.push_back(far);
    }
  }
  return false;
}

template <class IsInUse>
std::size_t count_hosts_lost(const Topology& topology, IsInUse is_in_use, PortRef part,
                             PortRef manager) {
  if (!part || !manager || (part.number != 0 && !is_in_use(part)) ||
      has_detour(topology, is_in_use, part))
    return 0;
  return count_hosts_reached(topology, is_in_use, manager, {}) -
         count_hosts_reached(topology, is_in_use, manager, part);
}

bool has_own_hosts(const Topology& topology, PortRef part) {
  const auto leads_to_host = [&](const fabric::Port& port) {
    return port.peer && topology.node(port.peer.node).is_host();
  };
  return part.number != 0 ? leads_to_host(topology.port(part))
                          : std::ranges::any_of(topology.ports(part.node), leads_to_host);
}

}  // namespace

bool has_detour(const Chart& chart, PortRef part) {
  const auto is_free = [&](PortRef end) {
    return chart.is_in_use(end) && !chart.facts(end).drained;
  };
  return part && has_detour(chart.topology, is_free, part);
}

std::size_t count_hosts_behind(const Chart& chart, PortRef part, PortRef manager) {
  const auto is_in_use = [&](PortRef end) { return chart.is_in_use(end); };
  return count_hosts_lost(chart.topology, is_in_use, part, manager);
}

std::size_t count_hosts_behind(const Topology& topology, PortRef part, PortRef manager) {
  const auto is_cabled = [&](PortRef end) { return static_cast<bool>(topology.port(end).peer); };
  return count_hosts_lost(topology, is_cabled, part, manager);
}

std::string name_part(const Chart& chart, const Place& part) {
  const PortRef port = chart.find(part);
  if (port && chart.topology.port(port).peer) return "the cable " + chart.cable_name(port);
  return fmt::format("the {} {}", part.second == 0 ? "switch" : "cable at",
                     name_place(chart, part).name);
}

Finding describe_drained(const Chart& chart, const Place& part, PortRef manager, bool is_held) {
  const std::size_t hosts = count_hosts_behind(chart, chart.find(part), manager);
  const std::string restore = fmt::format("'weft restore {}{}'", part.first,
                                          part.second != 0 ? fmt::format(" {}", part.second) : "");
  if (hosts != 0 && !has_own_hosts(chart.topology, chart.find(part))) {
    return {FindingKind::drained_in_use, Gravity::warning, name_place(chart, part),
            fmt::format("Drained, but in use: {} is the only way to {}.", name_part(chart, part),
                        count_of(hosts, "host port")),
            fmt::format("Do not unplug it. Mend or restore another way, or run {}.", restore)};
  }
  if (is_held && hosts == 0) {
    return {
        FindingKind::drained_in_use, Gravity::warning, name_place(chart, part),
        fmt::format("Drained, but in use: a switch that does not answer may still send through {}.",
                    name_part(chart, part)),
        fmt::format("Do not unplug it. Mend that switch, or run {}.", restore)};
  }
  return {FindingKind::drained, Gravity::note, name_place(chart, part),
          fmt::format("Drained: {}{}.", name_part(chart, part),
                      hosts != 0 ? ", still the only way to " + count_of(hosts, "host port") : ""),
          fmt::format("When the work is done, run {}.", restore)};
}

}  // namespace weft::diag
