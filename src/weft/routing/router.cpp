#include "weft/routing/router.hpp"

#include "weft/base/parallel.hpp"
#include "weft/routing/fat_tree.hpp"
#include "weft/routing/host_routes.hpp"
#include "weft/routing/order_annealing.hpp"
#include "weft/routing/switch_routes.hpp"
#include "weft/routing/turn_weights.hpp"

namespace weft::routing {

Routes route(const fabric::Topology& topology) {
  const SwitchGraph graph(topology);
  const std::optional<FatTree> tree = FatTree::recognise(graph);
  Routes routes{.load = std::vector<std::uint32_t>(topology.port_count())};
  SwitchOrder order({});
  parallel_for(2, [&](std::size_t job, std::size_t /*worker*/) {
    if (job == 0) order = tree ? tree->order() : fresh_order(graph, shortest_route_turns(graph));
    if (job == 1) routes.tables = fabric::ForwardingTables(graph.size(), topology.top_lid());
  });
  routes.order = order.guids(graph);
  route_switches(graph, order, routes.tables);
  if (tree) {
    tree->route_hosts(routes);
  } else {
    route_hosts(graph, order, graph.destinations(), routes);
  }
  return routes;
}

std::vector<fabric::PortRef> host_order(const fabric::Topology& topology) {
  const SwitchGraph graph(topology);
  std::vector<fabric::PortRef> hosts;
  for (const Destination& each : graph.destinations()) {
    if (!each.is_host || each.offset != 0) continue;
    hosts.push_back(
        topology.port({topology.switches()[graph.switch_index(each.home)], each.port}).peer);
  }
  return hosts;
}

}  // namespace weft::routing
