#include "weft/routing/graph/switch_graph.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "weft/fabric/delta.hpp"
#include "weft/wire/tables.hpp"

namespace weft::routing {
namespace {

/// A switch under the Topology's numbering, which `far` follows too. Until the links are
/// numbered, `back` is the port at the far end.
struct CabledSwitch {
  Guid guid;
  std::vector<PortNumber> sockets;  // of its hosts
  std::vector<Link> links;
};

double usual_host_gbps(const Topology& topology) {
  std::vector<double> rates;
  for (const PortRef endport : topology.endports()) {
    const double gbps = topology.port(endport).rate.data_gbps();
    if (gbps > 0 && topology.node(endport.node).is_host()) rates.push_back(gbps);
  }
  if (rates.empty()) return 0;
  const auto median = rates.begin() + std::ssize(rates) / 2;
  std::ranges::nth_element(rates, median);
  return *median;
}

std::vector<CabledSwitch> cabled_switches(const Topology& topology,
                                          std::span<const fabric::Endpoint> endpoints,
                                          std::span<const PortRef> empty_sockets) {
  const double host_gbps = usual_host_gbps(topology);
  std::vector<CabledSwitch> switches;
  for (const NodeIndex node : topology.switches()) {
    CabledSwitch& added = switches.emplace_back(CabledSwitch{topology.node(node).guid});
    const std::span<const fabric::Port> ports = topology.ports(node);
    added.links.reserve(ports.size());
    for (std::size_t number = 1; number < ports.size(); ++number) {
      const fabric::Port& port = ports[number];
      if (!port.peer || port.peer.node == node) continue;
      const fabric::Node& peer = topology.node(port.peer.node);
      if (!peer.is_switch()) continue;
      const double gbps = port.rate.data_gbps();
      const PortRef here{node, static_cast<PortNumber>(number)};
      added.links.push_back({peer.switch_index, port.peer.number, here.number,
                             topology.index_of(here),
                             gbps > 0 && host_gbps > 0 ? static_cast<float>(host_gbps / gbps) : 1});
    }
  }
  const auto add_socket = [&](PortRef socket) {
    switches[topology.node(socket.node).switch_index].sockets.push_back(socket.number);
  };
  for (const fabric::Endpoint& each : endpoints) {
    if (each.is_host) add_socket(each.socket);
  }
  std::ranges::for_each(empty_sockets, add_socket);
  for (CabledSwitch& each : switches) std::ranges::sort(each.sockets);
  return switches;
}

/// Breadth first from the best connected leaf of each part of the fabric.
Listing walk_from_a_leaf(const std::vector<CabledSwitch>& switches) {
  std::vector<SwitchIndex> starts(switches.size());
  std::iota(starts.begin(), starts.end(), 0);
  std::ranges::sort(starts, std::greater{}, [&](SwitchIndex index) {
    const CabledSwitch& each = switches[index];
    return std::tuple(each.sockets.size(), each.links.size(), each.guid);
  });
  Listing walk(switches.size());
  for (const SwitchIndex start : starts) {
    walk.add(start);
    walk.spread([&](SwitchIndex index) { return std::span(switches[index].links); });
  }
  return walk;
}

Listing list_by_tier(const std::vector<CabledSwitch>& switches, const Listing& walk) {
  Listing tiers(switches.size());
  for (const SwitchIndex index : walk.listed()) {
    if (!switches[index].sockets.empty()) tiers.add(index);
  }
  tiers.spread([&](SwitchIndex index) { return std::span(switches[index].links); });
  for (const SwitchIndex index : walk.listed()) tiers.add(index);
  return tiers;
}

}  // namespace

SwitchGraph::SwitchGraph(const Topology& topology, std::span<const PortRef> empty_sockets) {
  const std::vector<fabric::Endpoint> endpoints = topology.endpoints();
  std::vector<CabledSwitch> cabled = cabled_switches(topology, endpoints, empty_sockets);
  const Listing walk = walk_from_a_leaf(cabled);
  for (CabledSwitch& each : cabled) {
    std::ranges::sort(each.links, {}, [&](const Link& link) {
      return walk.place(link.far) * kPortNumbers + link.port;
    });
  }
  const Listing tiers = list_by_tier(cabled, walk);

  places_.assign(cabled.size() * kPortNumbers, kNoPlace);
  ports_.assign(cabled.size() * kPortNumbers, wire::kNoRoute);
  links_.reserve(topology.port_count());
  vertices_.resize(cabled.size());
  for (const SwitchIndex index : tiers.listed()) {
    const Vertex vertex = size();
    const std::uint32_t hosts = cabled[index].sockets.size();
    std::uint32_t tier = hosts > 0 ? 0 : cabled.size();
    for (const Link& link : cabled[index].links) {
      const Vertex far = tiers.place(link.far);
      if (far < vertex) tier = std::min(tier, switches_[far].tier + 1);
    }
    switches_.push_back({index, topology.switches()[index], cabled[index].guid, tier,
                         std::move(cabled[index].sockets)});
    hosts_.push_back(hosts);
    host_count_ += hosts;
    if (hosts > 0) leaves_.push_back(vertex);
    by_guid_[cabled[index].guid] = vertex;
    first_link_.push_back(link_count());
    std::vector<Neighbour>& around = neighbours_.emplace_back();
    around.reserve(cabled[index].links.size());
    for (Link link : cabled[index].links) {
      link.far = tiers.place(link.far);
      const std::size_t place = link_count() - first_link_.back();
      places_[vertex * kPortNumbers + link.port] = place;
      ports_[vertex * kPortNumbers + place] = link.port;
      links_.push_back(link);
      if (around.empty() || around.back().vertex != link.far) around.push_back({link.far});
      ++around.back().cables;
    }
    end_link_.push_back(link_count());
    vertices_[index] = vertex;
  }
  for (Link& link : links_) link.back = link_at(link.far, link.back);
  add_destinations(endpoints);
}

void SwitchGraph::remove_link(Vertex vertex, PortNumber port) {
  const LinkIndex lost = link_at(vertex, port);
  if (lost == kNone) return;
  std::vector<Neighbour>& around = neighbours_[vertex];
  const auto neighbour = std::ranges::find(around, links_[lost].far, &Neighbour::vertex);
  if (--neighbour->cables == 0) around.erase(neighbour);
  if (links_[lost].back != kNone) links_[links_[lost].back].back = kNone;

  places_[vertex * kPortNumbers + port] = kNoPlace;
  const LinkIndex end = --end_link_[vertex];
  for (LinkIndex index = lost; index < end; ++index) {
    const Link& moved = links_[index] = links_[index + 1];
    if (moved.back != kNone) links_[moved.back].back = index;
    places_[vertex * kPortNumbers + moved.port] = index - first_link_[vertex];
    ports_[vertex * kPortNumbers + index - first_link_[vertex]] = moved.port;
  }
  ports_[vertex * kPortNumbers + end - first_link_[vertex]] = wire::kNoRoute;
}

const SwitchGraph& LastingGraph::of(const Topology& topology) {
  const auto lost = graph_ ? fabric::lost_trunks(topology_, topology) : std::nullopt;
  topology_ = topology;
  if (!lost) return graph_.emplace(topology);
  for (const PortRef end : *lost)
    graph_->remove_link(graph_->vertex_of(topology.node(end.node).switch_index), end.number);
  return *graph_;
}

Vertex SwitchGraph::find(Guid guid) const {
  const auto found = by_guid_.find(guid);
  return found == by_guid_.end() ? kNone : found->second;
}

void SwitchGraph::add_destinations(std::span<const fabric::Endpoint> endpoints) {
  by_lid_.assign(kLastUnicastLid.value + 1, kNone);
  for (Vertex home = 0; home < size(); ++home) {
    first_destination_.push_back(destinations_.size());
    for (const fabric::Endpoint& each :
         std::ranges::equal_range(endpoints, node(home), {},
                                  [](const fabric::Endpoint& any) { return any.socket.node; })) {
      for (unsigned offset = 0; is_unicast(each.lid) && offset < 1U << each.lmc; ++offset) {
        const Lid lid(each.lid.value + offset);
        if (!is_unicast(lid) || by_lid_[lid.value] != kNone) continue;
        by_lid_[lid.value] = destinations_.size();
        destinations_.push_back(
            {lid, home, each.socket.number, static_cast<std::uint8_t>(offset), each.is_host});
      }
    }
  }
  first_destination_.push_back(destinations_.size());
}

}  // namespace weft::routing
