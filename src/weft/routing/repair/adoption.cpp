#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "weft/base/parallel.hpp"
#include "weft/routing/graph/table_column.hpp"
#include "weft/routing/order/turn_weights.hpp"
#include "weft/routing/repair/repair.hpp"

namespace weft::routing {
namespace {

void require_turns_in_use(const SwitchGraph& graph, const ForwardingTables& tables,
                          std::span<const Lid> lids, Vertex through, TurnWeights& weights) {
  const std::span<const Neighbour> around = graph.neighbours(through);
  const fabric::TableRow& exits = tables.row(graph.switch_index(through));
  std::vector<std::size_t> neighbour_of_place;
  for (std::size_t nth = 0; nth < around.size(); ++nth) {
    neighbour_of_place.insert(neighbour_of_place.end(), around[nth].cables, nth);
  }
  for (std::size_t from = 0; from < around.size(); ++from) {
    std::array<std::uint8_t, 256> leads_here{};
    for (const Link& link : graph.links(around[from].vertex)) {
      leads_here[link.port] = link.far == through ? 1 : 0;
    }
    std::array<bool, 256> exit_used{};
    const fabric::TableRow& row = tables.row(graph.switch_index(around[from].vertex));
    for (const Lid lid : lids) {
      if (leads_here[row[lid.value]] != 0) exit_used[exits[lid.value]] = true;
    }
    for (std::size_t place = 0; place < neighbour_of_place.size(); ++place) {
      const std::size_t to = neighbour_of_place[place];
      if (to != from && exit_used[graph.ports(through)[place]]) weights.require(through, from, to);
    }
  }
}

/// The load of the routes, or nothing if any of them is missing or does not follow the order.
std::optional<std::vector<std::uint32_t>> load_if_sound(const Topology& topology,
                                                        const SwitchGraph& graph,
                                                        const SwitchOrder& order,
                                                        const ForwardingTables& tables) {
  std::vector<TableColumn> columns(worker_count(), TableColumn(graph, order, graph.hosts()));
  std::vector loads(worker_count(), std::vector<std::uint32_t>(topology.port_count()));
  std::atomic<bool> sound = true;
  parallel_for(graph.size(), [&](std::size_t home, std::size_t worker) {
    for (const Destination& destination : graph.destinations(home)) {
      if (!sound) return;
      columns[worker].read(tables, destination);
      if (!columns[worker].complete()) sound = false;
      if (destination.is_host) columns[worker].add_load(loads[worker], 1);
    }
  });
  if (!sound) return std::nullopt;
  for (const std::vector<std::uint32_t>& part : std::span(loads).subspan(1)) {
    std::ranges::transform(loads.front(), part, loads.front().begin(), std::plus{});
  }
  return std::move(loads.front());
}

}  // namespace

// Taking a switch out only ever frees others to be taken out. So if some order allows all the turns
// in use, then always taking out a switch with no such turn left finds one.
Routes adopt(const Topology& topology, ForwardingTables tables) {
  const SwitchGraph graph(topology);
  TurnWeights weights = shortest_route_turns(graph);
  const SwitchOrder fresh = fresh_order(graph, weights);
  if (auto load = load_if_sound(topology, graph, fresh, tables)) {
    return {std::move(tables), fresh.guids(graph), true, std::move(*load)};
  }

  std::vector<Lid> lids;
  for (const Destination& destination : graph.destinations()) {
    if (destination.lid <= tables.top_lid()) lids.push_back(destination.lid);
  }
  std::ranges::sort(lids);
  parallel_for(graph.size(), [&](std::size_t through, std::size_t /*worker*/) {
    require_turns_in_use(graph, tables, lids, through, weights);
  });
  const SwitchOrder recovered = choose_order(graph, weights);
  if (auto load = load_if_sound(topology, graph, recovered, tables)) {
    return {std::move(tables), recovered.guids(graph), true, std::move(*load)};
  }
  return {std::move(tables), fresh.guids(graph), false, {}};
}

}  // namespace weft::routing
