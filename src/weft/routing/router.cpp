#include "weft/routing/router.hpp"

#include "weft/routing/host_routes.hpp"
#include "weft/routing/switch_routes.hpp"
#include "weft/routing/turn_weights.hpp"

namespace weft::routing {

Routes route(const fabric::Topology& topology) {
  const SwitchGraph graph(topology);
  const SwitchOrder order = choose_order(graph, shortest_route_turns(graph));
  Routes routes{fabric::ForwardingTables(graph.size(), topology.top_lid()), order.guids(graph),
                true, std::vector<std::uint32_t>(topology.port_count())};
  route_switches(graph, order, routes.tables);
  route_hosts(graph, order, graph.destinations(), routes);
  return routes;
}

}  // namespace weft::routing
