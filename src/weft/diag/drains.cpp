#include "weft/diag/drains.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::diag {
namespace {

std::size_t count_hosts_reached(const Chart& chart, PortRef start, PortRef without) {
  const fabric::Topology& topology = chart.topology;
  const auto is_open = [&](PortRef end) {
    return end != without && PortRef{end.node, 0} != without &&
           chart.facts(end).link <= Condition::slow;
  };
  std::vector<bool> reached(topology.nodes().size());
  std::vector<PortRef> exits;
  const auto enter = [&](fabric::NodeIndex node) {
    reached[node] = true;
    for (PortNumber number = 1; number <= topology.node(node).port_count; ++number) {
      exits.push_back({node, number});
    }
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

}  // namespace

std::size_t count_hosts_behind(const Chart& chart, PortRef part, PortRef manager) {
  if (!part || !manager || (part.number != 0 && chart.facts(part).link > Condition::slow)) return 0;
  return count_hosts_reached(chart, manager, {}) - count_hosts_reached(chart, manager, part);
}

std::string name_part(const Chart& chart, const Place& part) {
  const PortRef port = chart.find(part);
  if (port && chart.topology.port(port).peer) return "the cable " + chart.cable_name(port);
  return fmt::format("the {} {}", part.second == 0 ? "switch" : "cable at",
                     name_place(chart, part).name);
}

Finding describe_drained(const Chart& chart, const Place& part, PortRef manager) {
  const std::size_t hosts = count_hosts_behind(chart, chart.find(part), manager);
  return {FindingKind::drained, Gravity::note, name_place(chart, part),
          fmt::format("Drained: {}{}.", name_part(chart, part),
                      hosts != 0 ? ", still the only way to " + count_of(hosts, "host port") : ""),
          fmt::format("When the work is done, run 'weft restore {}{}'.", part.first,
                      part.second != 0 ? fmt::format(" {}", part.second) : "")};
}

}  // namespace weft::diag
