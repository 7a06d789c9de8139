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
  std::vector<std::uint32_t> depths(graph.size());
  for (const Vertex root : by_guid) {
    if (root_[root] != kNone) continue;
    root_[root] = root;
    sequence_.push_back(root);
    for (std::size_t done = sequence_.size() - 1; done < sequence_.size(); ++done) {
      for (const Neighbour& next : graph.neighbours(sequence_[done])) {
        if (root_[next.vertex] != kNone) continue;
        root_[next.vertex] = root;
        depths[next.vertex] = depths[sequence_[done]] + 1;
        sequence_.push_back(next.vertex);
      }
    }
  }
  for (const Vertex vertex : sequence_) choose_parent(vertex, depths);
}

void Backbone::choose_parent(Vertex vertex, const std::vector<std::uint32_t>& depths) {
  if (root_[vertex] == vertex) return;
  const Link& best = *std::ranges::min_element(graph_.links(vertex), {}, [&](const Link& link) {
    return std::tuple(depths[link.far], link.slowness, graph_.guid(link.far), link.port);
  });
  to_parent_[vertex] = graph_.link_at(vertex, best.port);
  has_[to_parent_[vertex]] = true;
  has_[best.back] = true;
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
    if (vertex == home || !joins(vertex, home)) exits[vertex] = kNone;
  }
  for (Vertex below = home; to_parent_[below] != kNone;) {
    const Link& up = graph_.link(to_parent_[below]);
    exits[up.far] = up.back;
    below = up.far;
  }
  return exits;
}

fabric::Topology backbone_cabling(const fabric::Topology& topology) {
  const SwitchGraph graph(topology);
  const Backbone backbone(graph);
  fabric::TopologyBuilder builder(topology);
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Link& link : graph.links(vertex)) {
      if (link.far < vertex || backbone.has(link.back)) continue;
      builder.disconnect({topology.switches()[graph.switch_index(vertex)], link.port});
    }
  }
  return std::move(builder).build();
}

std::vector<fabric::PortRef> lasting_backbone(const fabric::Topology& previous,
                                              const fabric::Topology& topology) {
  const fabric::Topology before = backbone_cabling(previous);
  const fabric::Topology now = backbone_cabling(topology);
  std::vector<fabric::PortRef> ends;
  for (const fabric::NodeIndex node : now.switches()) {
    for (const fabric::PortRef end : now.sockets(node)) {
      if (!now.is_trunk(end) || now.port(end).peer.node == node) continue;
      const fabric::PortRef was = before.find({now.node(node).guid, end.number});
      if (was && before.is_trunk(was)) ends.push_back(end);
    }
  }
  return ends;
}

std::vector<LinkIndex> links_at(const fabric::Topology& topology, const SwitchGraph& graph,
                                std::span<const fabric::PortRef> ports) {
  std::vector<LinkIndex> links;
  for (const auto [node, number] : ports)
    links.push_back(graph.link_at(graph.vertex_of(topology.node(node).switch_index), number));
  std::erase(links, kNone);
  return links;
}

}  // namespace weft::routing
