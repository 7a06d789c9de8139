#include "weft/routing/graph/table_column.hpp"

#include <algorithm>
#include <ranges>

namespace weft::routing {

TableColumn::TableColumn(const SwitchGraph& graph, const SwitchOrder& order,
                         std::span<const std::uint32_t> hosts)
    : graph_(graph),
      order_(order),
      root_(graph.size(), kNone),
      hosts_(hosts.begin(), hosts.end()),
      entries_(graph.size()) {
  for (const Vertex vertex : order.sequence()) {
    if (root_[vertex] == kNone) root_[vertex] = vertex;
    for (const Neighbour& next : graph.neighbours(vertex)) root_[next.vertex] = root_[vertex];
  }
}

void TableColumn::read(const ForwardingTables& tables, std::span<const Destination> homes) {
  const Destination& destination = homes.front();
  home_ = destination.home;
  std::size_t expected = 0;
  bool stray = tables.output_port(graph_.switch_index(home_), destination.lid) != destination.port;
  for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
    const PortNumber port = tables.output_port(graph_.switch_index(vertex), destination.lid);
    const LinkIndex link = graph_.link_at(vertex, port);
    entries_[vertex] = {link, link == kNone ? kNone : graph_.link(link).far};
    expected += cabled_to_home(vertex) ? 1 : 0;
    stray |= !cabled_to_home(vertex) && port != fabric::kNoRoute;
  }
  for (const Destination& each : homes) entries_[each.home] = {kNone, kNone, Route::down};

  sound_.clear();
  climbers_.clear();
  for (const Vertex vertex : order_.sequence() | std::views::reverse) {
    Entry& entry = entries_[vertex];
    if (entry.link == kNone) continue;
    if (!order_.goes_down(vertex, entry.far)) {
      climbers_.push_back(vertex);
    } else if (entries_[entry.far].route == Route::down) {
      entry.route = Route::down;
      sound_.push_back(vertex);
    }
  }
  for (const Vertex vertex : climbers_ | std::views::reverse) {
    Entry& entry = entries_[vertex];
    if (entries_[entry.far].route == Route::unsound) continue;
    entry.route = Route::up;
    sound_.push_back(vertex);
  }
  complete_ = !stray && sound_.size() + homes.size() == expected;
}

std::span<const std::uint32_t> TableColumn::flows() {
  flows_ = hosts_;
  for (const Vertex vertex : sound_ | std::views::reverse) {
    flows_[entries_[vertex].far] += flows_[vertex];
  }
  return flows_;
}

void TableColumn::add_load(std::span<std::uint32_t> load, int times) {
  const std::span<const std::uint32_t> flow = flows();
  for (const Vertex vertex : sound_) {
    if (flow[vertex] == 0) continue;
    load[graph_.link(entries_[vertex].link).port_index] += flow[vertex] * times;
  }
}

}  // namespace weft::routing
