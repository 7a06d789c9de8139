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

/// Takes the load of the routes to `lid` off the links that `previous` gave them.
void take_off_old_load(const fabric::Topology& previous, const SwitchGraph& graph, Lid lid,
                       Routes& routes) {
  for (Vertex source = 0; source < graph.size(); ++source) {
    if (graph.hosts(source) == 0) continue;
    for (fabric::NodeIndex node = previous.switches()[graph.switch_index(source)];;) {
      const fabric::PortRef exit{node,
                                 routes.tables.output_port(previous.node(node).switch_index, lid)};
      if (exit.number == fabric::kNoRoute || !previous.is_trunk(exit)) break;
      routes.load[previous.index_of(exit)] -= graph.hosts(source);
      node = previous.port(exit).peer.node;
    }
  }
}

}  // namespace

std::optional<Routes> mend_lost_trunks(const fabric::Topology& previous, const Routes& routes,
                                       const fabric::Topology& topology, LastingGraph& lasting) {
  const auto lost = fabric::lost_trunks(previous, topology);
  if (!lost || !routes.follows_order) return std::nullopt;
  const SwitchGraph& graph = lasting.of(topology);
  const SwitchOrder order(vertices_of(graph, routes.order));
  const auto vertex_at = [&](fabric::PortRef end) {
    return graph.vertex_of(topology.node(end.node).switch_index);
  };

  std::vector<BrokenLid> broken;
  for (const fabric::PortRef end : *lost) {
    const DeadEnd dead_end{vertex_at(end), vertex_at(previous.port(end).peer)};
    if (order.goes_down(dead_end.led_to, dead_end.at) && ways_up(graph, order, dead_end.at) == 0)
      return std::nullopt;
    for (const Lid lid :
         routes.tables.row(graph.switch_index(dead_end.at)).lids_through(end.number)) {
      if (const Destination* to = graph.destination(lid)) broken.push_back({to, dead_end});
    }
  }
  std::ranges::stable_sort(broken, {}, &BrokenLid::destination);

  Routes mended = routes;
  LocalDetour detour(graph, order, mended);
  std::vector<const Destination*> unmended;
  for (auto each = broken.begin(); each != broken.end();) {
    const auto [to, dead_end] = *each;
    const auto next = std::ranges::upper_bound(each, broken.end(), to, {}, &BrokenLid::destination);
    const bool is_only_break = next == std::next(std::exchange(each, next));
    if (!is_only_break || !detour.mend(*to, dead_end)) unmended.push_back(to);
  }
  for (const Destination* to : unmended) {
    if (to->is_host) take_off_old_load(previous, graph, to->lid, mended);
  }
  if (!unmended.empty()) {
    ColumnMender mender(graph, order, mended);
    for (const Destination* to : unmended) mender.mend(*to);
  }
  for (const fabric::PortRef end : *lost) mended.load[topology.index_of(end)] = 0;
  return mended;
}

}  // namespace weft::routing
