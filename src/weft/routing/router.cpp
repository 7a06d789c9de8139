#include "weft/routing/router.hpp"

#include "weft/base/parallel.hpp"
#include "weft/routing/order/turn_weights.hpp"
#include "weft/routing/unicast/fat_tree.hpp"
#include "weft/routing/unicast/host_routes.hpp"
#include "weft/routing/unicast/switch_routes.hpp"

namespace weft::routing {

Routes route(const Topology& topology) {
  const SwitchGraph graph(topology);
  const std::optional<FatTree> tree = FatTree::recognise(topology, graph);
  Routes routes{.load = std::vector<std::uint32_t>(topology.port_count())};
  SwitchOrder order({});
  parallel_for(2, [&](std::size_t job, std::size_t /*worker*/) {
    if (job == 0)
      order = tree ? SwitchOrder(vertices_of(graph, tree->order()))
                   : fresh_order(graph, shortest_route_turns(graph));
    if (job == 1) routes.tables = ForwardingTables(graph.size(), topology.top_lid());
  });
  routes.order = order.guids(graph);
  route_switches(graph, order, routes.tables);
  if (tree) {
    tree->route_hosts(graph.destinations(), routes);
  } else {
    route_hosts(graph, order, graph.destinations(), routes);
  }
  return routes;
}

std::vector<PortRef> socket_order(const Topology& topology) {
  const SwitchGraph real(topology);
  const std::optional<FatTree> tree = FatTree::recognise(topology, real);
  const SwitchGraph& graph = tree ? tree->graph() : real;
  std::vector<PortRef> sockets;
  for (const Vertex leaf : graph.leaves()) {
    for (const PortNumber number : graph.sockets(leaf))
      sockets.push_back({graph.node(leaf), number});
  }
  return sockets;
}

}  // namespace weft::routing
