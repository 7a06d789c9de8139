#include "weft/routing/unicast/empty_sockets.hpp"

#include <algorithm>
#include <bitset>
#include <set>

namespace weft::routing {
namespace {

using PortSet = std::bitset<SwitchGraph::kPortNumbers>;

/// How much more crowded the ways up may be than if the hosts were spread evenly over them.
constexpr double kMostCrowding = 1.25;

std::vector<Vertex> neighbour_set(const SwitchGraph& graph, Vertex vertex) {
  std::vector<Vertex> all;
  for (const Link& link : graph.links(vertex)) all.push_back(link.far);
  return all;
}

/// The switches with hosts, and those without that are cabled just like one of them.
std::vector<Vertex> list_leaves(const SwitchGraph& graph) {
  std::vector<Vertex> leaves;
  std::set<std::vector<Vertex>> cablings;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    if (graph.hosts(vertex) > 0) cablings.insert(neighbour_set(graph, vertex));
    if (graph.hosts(vertex) > 0 ||
        (graph.tier(vertex) == 2 && cablings.contains(neighbour_set(graph, vertex)))) {
      leaves.push_back(vertex);
    }
  }
  return leaves;
}

PortSet sockets_of(const SwitchGraph& graph, Vertex leaf) {
  PortSet taken;
  for (const PortNumber number : graph.sockets(leaf)) taken.set(number);
  return taken;
}

/// `taken` and free ports, `wanted` in all if there are so many. The `usual` ones come first.
PortSet fill_up(std::span<const fabric::Port> ports, PortSet taken, const PortSet& usual,
                std::size_t wanted) {
  for (const bool only_usual : {true, false}) {
    for (std::size_t number = 1; number < ports.size() && taken.count() < wanted; ++number) {
      if (!ports[number].peer && (usual[number] || !only_usual)) taken.set(number);
    }
  }
  return taken;
}

bool is_spread_evenly(const std::vector<double>& hosts_by_place) {
  double sum = 0;
  double squares = 0;
  for (const double hosts : hosts_by_place) {
    sum += hosts;
    squares += hosts * hosts;
  }
  return squares * static_cast<double>(hosts_by_place.size()) <= kMostCrowding * sum * sum;
}

}  // namespace

std::vector<fabric::PortRef> find_empty_sockets(const fabric::Topology& topology,
                                                const SwitchGraph& graph) {
  if (graph.host_count() == 0) return {};
  const std::vector<Vertex> leaves = list_leaves(graph);
  const std::size_t uplinks = graph.links(leaves.front()).size();
  std::size_t places = 0;
  PortSet usual;
  for (const Vertex leaf : leaves) {
    if (graph.links(leaf).size() != uplinks) return {};
    places = std::max<std::size_t>(places, graph.hosts(leaf));
    usual |= sockets_of(graph, leaf);
  }
  if (places * leaves.size() == graph.host_count()) return {};
  // No leaf need be full: if one uses ports 1-3 and another ports 2-4, there are four places.
  if (usual.count() <= uplinks) places = usual.count();

  std::vector<fabric::PortRef> empty;
  std::vector<double> hosts_by_place(places);
  for (const Vertex leaf : leaves) {
    const fabric::NodeIndex node = graph.node(leaf);
    const PortSet taken = sockets_of(graph, leaf);
    const PortSet all = fill_up(topology.ports(node), taken, usual, places);
    if (all.count() < places) return {};
    for (std::size_t number = 1, place = 0; place < places; ++number) {
      if (!all[number]) continue;
      hosts_by_place[place++] += taken[number] ? 1 : 0;
      if (!taken[number]) empty.push_back({node, static_cast<PortNumber>(number)});
    }
  }
  return is_spread_evenly(hosts_by_place) ? empty : std::vector<fabric::PortRef>();
}

}  // namespace weft::routing
