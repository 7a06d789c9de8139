#include "weft/routing/lanes/backbone.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace weft::routing {

Backbone::Backbone(const SwitchGraph& graph)
    : graph_(graph),
      root_(graph.size(), kNone),
      to_parent_(graph.size(), kNone),
      has_(graph.link_count()) {
  std::vector<Vertex> by_guid(graph.size());
  std::iota(by_guid.begin(), by_guid.end(), 0);
  std::ranges::sort(by_guid, {}, [&](Vertex vertex) { return graph.guid(vertex); });
  Listing walk(graph.size());
  for (const Vertex root : by_guid) {
    walk.add(root);
    walk.spread([&](Vertex vertex) { return graph.links(vertex); });
  }
  sequence_ = walk.listed();

  std::vector<std::uint32_t> depths(graph.size(), kNone);
  for (const Vertex vertex : sequence_) {
    const std::span<const Link> links = graph.links(vertex);
    const auto up = std::ranges::min_element(links, {}, [&](const Link& link) {
      return std::tuple(depths[link.far], link.slowness, graph.guid(link.far), link.port);
    });
    const bool is_root = up == links.end() || depths[up->far] == kNone;
    root_[vertex] = is_root ? vertex : root_[up->far];
    depths[vertex] = is_root ? 0 : depths[up->far] + 1;
    if (is_root) continue;
    to_parent_[vertex] = graph.link_at(vertex, up->port);
    has_[to_parent_[vertex]] = true;
    has_[up->back] = true;
  }
}

std::vector<LinkIndex> Backbone::links() const {
  std::vector<LinkIndex> links;
  for (const LinkIndex up : to_parent_) {
    if (up != kNone) links.insert(links.end(), {up, graph_.link(up).back});
  }
  return links;
}

Exits Backbone::exits_to(Vertex home) const {
  Exits exits = to_parent_;
  for (Vertex vertex = 0; vertex < exits.size(); ++vertex) {
    if (vertex == home || root_[vertex] != root_[home]) exits[vertex] = kNone;
  }
  for (Vertex below = home; to_parent_[below] != kNone;) {
    const Link& up = graph_.link(to_parent_[below]);
    exits[up.far] = up.back;
    below = up.far;
  }
  return exits;
}

Topology backbone_cabling(const Topology& topology) {
  const SwitchGraph graph(topology);
  const Backbone backbone(graph);
  fabric::TopologyBuilder builder(topology);
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Link& link : graph.links(vertex)) {
      if (link.far < vertex || backbone.has(link.back)) continue;
      builder.disconnect({graph.node(vertex), link.port});
    }
  }
  return std::move(builder).build();
}

std::vector<PortRef> lasting_backbone(const Topology& previous, const Topology& topology) {
  const Topology before = backbone_cabling(previous);
  const Topology now = backbone_cabling(topology);
  std::vector<PortRef> ends;
  for (const NodeIndex node : now.switches()) {
    for (const PortRef end : now.sockets(node)) {
      if (!now.is_trunk(end) || now.port(end).peer.node == node) continue;
      const PortRef was = before.find({now.node(node).guid, end.number});
      if (was && before.is_trunk(was)) ends.push_back(end);
    }
  }
  return ends;
}

std::vector<LinkIndex> links_at(const Topology& topology, const SwitchGraph& graph,
                                std::span<const PortRef> ports) {
  std::vector<LinkIndex> links;
  for (const auto [node, number] : ports)
    links.push_back(graph.link_at(graph.vertex_of(topology.node(node).switch_index), number));
  std::erase(links, kNone);
  return links;
}

}  // namespace weft::routing
