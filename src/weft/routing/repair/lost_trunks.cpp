#include "weft/routing/repair/lost_trunks.hpp"

#include <algorithm>

#include "weft/fabric/delta.hpp"
#include "weft/routing/repair/column_mender.hpp"
#include "weft/routing/repair/local_detour.hpp"

namespace weft::routing {
namespace {

struct BrokenLid {
  const Destination* destination;
  DeadEnd dead_end;
};

/// Takes the load of the routes to one LID off the links that are left. They may cross lost ones.
void take_off_old_load(const Topology& previous, const SwitchGraph& graph, const Destination& to,
                       Routes& routes) {
  for (Vertex source = 0; source < graph.size(); ++source) {
    for (Vertex at = source; graph.hosts(source) != 0;) {
      const PortNumber port = routes.tables.output_port(graph.switch_index(at), to.lid);
      if (at == to.home || port == fabric::kNoRoute) break;
      if (const LinkIndex link = graph.link_at(at, port); link != kNone) {
        routes.load[graph.link(link).port_index] -= graph.hosts(source);
        at = graph.link(link).far;
      } else {
        const PortRef far = previous.port({previous.switches()[graph.switch_index(at)], port}).peer;
        at = graph.vertex_of(previous.node(far.node).switch_index);
      }
    }
  }
}

}  // namespace

std::optional<Routes> mend_lost_trunks(const Topology& previous, const Routes& routes,
                                       const Topology& topology, LastingGraph& lasting) {
  const auto lost = fabric::lost_trunks(previous, topology);
  if (!lost || !routes.follows_order) return std::nullopt;
  const SwitchGraph& graph = lasting.of(topology);
  const SwitchOrder old_order(vertices_of(graph, routes.order));
  SwitchOrder order = old_order;
  const auto vertex_at = [&](PortRef end) {
    return graph.vertex_of(topology.node(end.node).switch_index);
  };

  std::vector<BrokenLid> broken;
  for (const PortRef end : *lost) {
    const DeadEnd dead_end{vertex_at(end), vertex_at(previous.port(end).peer)};
    if (old_order.goes_down(dead_end.led_to, dead_end.at) &&
        ways_up(graph, order, dead_end.at) == 0 && !reverse_a_cable_of(graph, dead_end.at, order))
      return std::nullopt;
    for (const Lid lid :
         routes.tables.row(graph.switch_index(dead_end.at)).lids_through(end.number)) {
      if (const Destination* to = graph.destination(lid)) broken.push_back({to, dead_end});
    }
  }
  std::ranges::stable_sort(broken, {}, &BrokenLid::destination);

  Routes mended = routes;
  mended.order = order.guids(graph);
  LocalDetour detour(graph, order, mended);
  std::vector<const Destination*> unmended;
  for (auto each = broken.begin(); each != broken.end();) {
    const auto [to, dead_end] = *each;
    const auto next = std::ranges::upper_bound(each, broken.end(), to, {}, &BrokenLid::destination);
    const bool is_only_break = next == std::next(std::exchange(each, next));
    if (!is_only_break || !detour.mend(*to, dead_end)) unmended.push_back(to);
  }
  for (const Destination* to : unmended) {
    if (to->is_host) take_off_old_load(previous, graph, *to, mended);
  }
  if (!unmended.empty()) {
    ColumnMender mender(graph, order, mended);
    for (const Destination* to : unmended) mender.mend(*to);
  }
  for (const PortRef end : *lost) mended.load[topology.index_of(end)] = 0;
  return mended;
}

}  // namespace weft::routing
