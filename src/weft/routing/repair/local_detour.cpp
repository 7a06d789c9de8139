#include "weft/routing/repair/local_detour.hpp"

#include <vector>

namespace weft::routing {

bool LocalDetour::mend(const Destination& destination, DeadEnd dead_end) {
  const Lid lid = destination.lid;
  bool is_entered = false;
  bool is_entered_down = false;
  for (const Link& link : graph_.links(dead_end.at)) {
    if (link_from(link.far, lid) != link.back) continue;
    is_entered = true;
    is_entered_down |= order_.goes_down(link.far, dead_end.at);
  }
  std::uint32_t old_hops = 1;
  for (Vertex vertex = dead_end.led_to; vertex != destination.home; ++old_hops) {
    vertex = graph_.link(link_from(vertex, lid)).far;
  }

  const auto [best, hops] = best_exit(dead_end.at, is_entered_down, destination);
  // If the way on is longer now, the switches before this one may know better.
  if (best == kNone || (is_entered && hops > old_hops)) return false;

  routes_.tables.set_output_port(graph_.switch_index(dead_end.at), lid, graph_.link(best).port);
  if (destination.is_host) {
    // Any neighbour may send here: if the order has just changed, the lost hop need not obey it.
    const std::uint32_t hosts = hosts_through(dead_end.at, false, lid);
    add_load_from(dead_end.led_to, lid, -hosts);
    add_load_from(dead_end.at, lid, hosts);
  }
  return true;
}

LinkIndex LocalDetour::link_from(Vertex vertex, Lid lid) const {
  return graph_.link_at(vertex, routes_.tables.output_port(graph_.switch_index(vertex), lid));
}

std::uint32_t LocalDetour::hosts_through(Vertex vertex, bool goes_up, Lid lid) const {
  std::uint32_t hosts = graph_.hosts(vertex);
  // No route goes down and then up. So if this one goes up, earlier switches need not be looked at.
  for (const Link& link : graph_.links(vertex)) {
    if ((goes_up && order_.goes_down(link.far, vertex)) || link_from(link.far, lid) != link.back)
      continue;
    hosts += hosts_through(link.far, order_.goes_down(vertex, link.far), lid);
  }
  return hosts;
}

// All routes take each hop together, so that the cache misses in their tables overlap.
std::pair<LinkIndex, std::uint32_t> LocalDetour::best_exit(Vertex from, bool must_go_down,
                                                           const Destination& to) const {
  struct Route {
    LinkIndex first;
    LinkIndex next;
    Vertex at;
    bool went_down;
    float cost = 0;
  };
  std::vector<Route> routes;
  routes.reserve(graph_.links(from).size());
  for (LinkIndex link = graph_.first_link(from); link < graph_.end_link(from); ++link)
    routes.push_back({link, link, from, must_go_down});
  for (std::uint32_t hops = 1; !routes.empty(); ++hops) {
    std::erase_if(routes, [&](const Route& route) {
      return route.next == kNone ||
             (route.went_down && !order_.goes_down(route.at, graph_.link(route.next).far));
    });
    const Route* best = nullptr;
    for (Route& route : routes) {
      const Link& hop = graph_.link(route.next);
      route.went_down = order_.goes_down(route.at, hop.far);
      route.cost += link_cost(hop.slowness, routes_.load[hop.port_index], graph_.host_count());
      route.at = hop.far;
      if (route.at == to.home && (best == nullptr || route.cost < best->cost)) best = &route;
    }
    if (best != nullptr) return {best->first, hops};
    for (Route& route : routes) route.next = link_from(route.at, to.lid);
  }
  return {kNone, 0};
}

void LocalDetour::add_load_from(Vertex vertex, Lid lid, std::uint32_t routes) {
  for (LinkIndex link = link_from(vertex, lid); link != kNone;
       link = link_from(graph_.link(link).far, lid)) {
    routes_.load[graph_.link(link).port_index] += routes;
  }
}

}  // namespace weft::routing
