#include "weft/routing/repair/column_mender.hpp"

#include <cassert>
#include <ranges>
#include <tuple>

namespace weft::routing {
namespace {

using Route = TableColumn::Route;

constexpr std::uint64_t kMovesIdleEntry = std::uint64_t{1} << 20U;
constexpr std::uint64_t kMovesHosts = std::uint64_t{1} << 40U;

}  // namespace

ColumnMender::ColumnMender(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes,
                           std::vector<bool> is_frozen)
    : graph_(graph),
      order_(order),
      routes_(routes),
      is_frozen_(std::move(is_frozen)),
      column_(graph, order, graph.hosts()) {}

void ColumnMender::mend(std::span<const Destination> homes) {
  const Destination& destination = homes.front();
  column_.read(routes_.tables, homes);
  if (!column_.complete()) {
    price_sound_routes(homes);
    [[maybe_unused]] const bool found = find_ways(false) || find_ways(true);
    assert(found || !is_frozen_.empty());
    write(destination);
    if (destination.is_host) column_.read(routes_.tables, homes);
  }
  if (destination.is_host) column_.add_load(routes_.load, 1);
}

ColumnMender::Way ColumnMender::extend(LinkIndex link, const Way& onward) const {
  const Link& hop = graph_.link(link);
  const float cost = link_cost(hop.slowness, routes_.load[hop.port_index], graph_.host_count());
  return {onward.detour + 1, onward.cost + cost, link};
}

// Among equally short ways the present entry wins, as that saves a write.
ColumnMender::Way ColumnMender::best_way(Vertex vertex, bool down, Way best) const {
  const LinkIndex present = column_.entry(vertex).link;
  const auto key = [&](const Way& way) {
    return std::tuple(way.detour, way.link != present, way.cost);
  };
  for (LinkIndex link = graph_.first_link(vertex); link < graph_.end_link(vertex); ++link) {
    const Vertex far = graph_.link(link).far;
    if (order_.goes_down(vertex, far) != down || (is_frozen(vertex) && link != present)) continue;
    const Way& onward = down ? ways_[far].down : ways_[far].any;
    if (onward.detour >= best.detour) continue;
    const Way way = extend(link, onward);
    if (key(way) < key(best)) best = way;
  }
  return best;
}

void ColumnMender::price_sound_routes(std::span<const Destination> homes) {
  ways_.assign(graph_.size(), {});
  for (const Destination& each : homes)
    ways_[each.home].down.detour = ways_[each.home].any.detour = 0;
  for (const Vertex vertex : column_.sound()) {
    const TableColumn::Entry& entry = column_.entry(vertex);
    ways_[vertex].any = extend(entry.link, ways_[entry.far].any);
    if (entry.route == Route::down) ways_[vertex].down = ways_[vertex].any;
  }
}

// The first switch can only go down. Its way may have to lead through switches whose sound route
// goes up, and those must then go down too. With that allowed, every switch has a way.
bool ColumnMender::find_ways(bool sound_entries_may_yield) {
  open_.clear();
  for (const Vertex vertex : order_.sequence()) {
    const Route route = column_.entry(vertex).route;
    if (route == Route::unsound || (route == Route::up && sound_entries_may_yield)) {
      open_.push_back(vertex);
    }
  }
  const auto flows = sound_entries_may_yield ? column_.flows() : std::span<const std::uint32_t>();
  for (const Vertex vertex : open_ | std::views::reverse) {
    Way& down = ways_[vertex].down = best_way(vertex, true, {});
    if (down.exists() && column_.entry(vertex).route == Route::up) {
      down.detour += flows[vertex] > 0 ? kMovesHosts : kMovesIdleEntry;
    }
  }
  bool all_found = true;
  for (const Vertex vertex : open_) {
    if (column_.entry(vertex).route == Route::up) continue;
    ways_[vertex].any = best_way(vertex, false, ways_[vertex].down);
    all_found &= ways_[vertex].any.exists() || !column_.cabled_to_home(vertex) || is_frozen(vertex);
  }
  return all_found;
}

void ColumnMender::write(const Destination& destination) {
  const auto set_entry = [&](Vertex vertex, PortNumber port) {
    if (!is_frozen(vertex))
      routes_.tables.set_output_port(graph_.switch_index(vertex), destination.lid, port);
  };
  bound_down_.assign(graph_.size(), 0);
  for (const Vertex vertex : open_) {
    const Way& way = bound_down_[vertex] != 0 ? ways_[vertex].down : ways_[vertex].any;
    if (!way.exists()) {
      set_entry(vertex, fabric::kNoRoute);
      continue;
    }
    const Link& link = graph_.link(way.link);
    set_entry(vertex, link.port);
    if (order_.goes_down(vertex, link.far)) bound_down_[link.far] = 1;
  }
  set_entry(destination.home, destination.port);
}

}  // namespace weft::routing
