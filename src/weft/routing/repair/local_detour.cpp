#include "weft/routing/repair/local_detour.hpp"

#include <tuple>

namespace weft::routing {

bool LocalDetour::mend(const Destination& destination, DeadEnd dead_end) {
  const Lid lid = destination.lid;
  const Upstream upstream = upstream_of(dead_end.at, dead_end.led_to, lid);
  std::uint32_t old_hops = 1;
  for (Vertex vertex = dead_end.led_to; vertex != destination.home; ++old_hops) {
    vertex = graph_.link(link_from(vertex, lid)).far;
  }

  LinkIndex best = kNone;
  Route best_route{kNone};
  const LinkIndex end = graph_.end_link(dead_end.at);
  for (LinkIndex link = graph_.first_link(dead_end.at); link < end; ++link) {
    if (upstream.entered_down && !order_.goes_down(dead_end.at, graph_.link(link).far)) continue;
    const std::optional<Route> route = route_over(dead_end.at, link, destination);
    if (route && std::tie(route->hops, route->cost) < std::tie(best_route.hops, best_route.cost)) {
      best = link;
      best_route = *route;
    }
  }
  // If the way on is longer now, the switches before this one may know better.
  if (best == kNone || (upstream.entered && best_route.hops > old_hops)) return false;

  routes_.tables.set_output_port(graph_.switch_index(dead_end.at), lid, graph_.link(best).port);
  if (destination.is_host) {
    add_load_from(dead_end.led_to, lid, -upstream.hosts);
    add_load_from(dead_end.at, lid, upstream.hosts);
  }
  return true;
}

LinkIndex LocalDetour::link_from(Vertex vertex, Lid lid) const {
  return graph_.link_at(vertex, routes_.tables.output_port(graph_.switch_index(vertex), lid));
}

LocalDetour::Upstream LocalDetour::upstream_of(Vertex vertex, Vertex next, Lid lid) const {
  Upstream upstream{graph_.hosts(vertex)};
  // No route goes down and then up. So if this one goes up, earlier switches need not be looked at.
  const bool goes_up = order_.goes_down(next, vertex);
  for (const Link& link : graph_.links(vertex)) {
    if ((goes_up && order_.goes_down(link.far, vertex)) || link_from(link.far, lid) != link.back)
      continue;
    upstream.hosts += upstream_of(link.far, vertex, lid).hosts;
    upstream.entered = true;
    upstream.entered_down |= order_.goes_down(link.far, vertex);
  }
  return upstream;
}

std::optional<LocalDetour::Route> LocalDetour::route_over(Vertex from, LinkIndex link,
                                                          const Destination& to) const {
  Route route;
  for (bool went_down = false; link != kNone; link = link_from(from, to.lid)) {
    const Link& hop = graph_.link(link);
    const bool down = order_.goes_down(from, hop.far);
    if (went_down && !down) break;
    went_down = down;
    ++route.hops;
    route.cost += link_cost(hop.slowness, routes_.load[hop.port_index], graph_.host_count());
    from = hop.far;
    if (from == to.home) return route;
  }
  return std::nullopt;
}

void LocalDetour::add_load_from(Vertex vertex, Lid lid, std::uint32_t routes) {
  for (LinkIndex link = link_from(vertex, lid); link != kNone;
       link = link_from(graph_.link(link).far, lid)) {
    routes_.load[graph_.link(link).port_index] += routes;
  }
}

}  // namespace weft::routing
