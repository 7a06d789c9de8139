#include "weft/sm/usable_cabling.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace weft::sm {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;
using fabric::Topology;

/// Cuts the cables that `places` stand for, and returns one end of each. A switch that is left
/// out keeps its own hosts, which can still talk to each other.
std::vector<PortRef> cut_cables(fabric::TopologyBuilder& builder, const std::set<Place>& places) {
  const Topology& topology = builder.draft();
  std::vector<PortRef> cut;
  for (const auto& [guid, number] : places) {
    const auto node = topology.find(guid);
    for (PortNumber each = 1; node && each <= topology.node(*node).port_count; ++each) {
      const PortRef far = topology.port({*node, each}).peer;
      if (!far || (number == 0 ? !topology.node(far.node).is_switch() : each != number)) continue;
      builder.disconnect({*node, each});
      cut.push_back({*node, each});
    }
  }
  return cut;
}

/// Which ports can exchange packets: those of one switch can, but not those of one adapter.
class Islands {
 public:
  explicit Islands(const Topology& topology) : topology_(topology), parent_(topology.port_count()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
      for (PortNumber number = 1; number <= topology.node(node).port_count; ++number) {
        if (const PortRef far = topology.port({node, number}).peer) join({node, number}, far);
      }
    }
  }

  fabric::PortIndex island_of(PortRef ref) {
    if (topology_.node(ref.node).is_switch()) ref.number = 0;
    fabric::PortIndex at = topology_.index_of(ref);
    while (parent_[at] != at) at = parent_[at] = parent_[parent_[at]];
    return at;
  }

  /// Returns whether the two were apart.
  bool join(PortRef a, PortRef b) {
    const fabric::PortIndex first = island_of(a);
    const fabric::PortIndex second = island_of(b);
    parent_[first] = second;
    return first != second;
  }

 private:
  const Topology& topology_;
  std::vector<fabric::PortIndex> parent_;
};

}  // namespace

Topology usable_cabling(const Topology& topology, const Exclusions& exclusions) {
  if (exclusions.barred.empty() && exclusions.avoided.empty()) return topology;
  fabric::TopologyBuilder builder(topology);
  cut_cables(builder, exclusions.barred);
  std::vector<PortRef> spare = cut_cables(builder, exclusions.avoided);
  // A drained leaf must not reach the rest through a drained spine while it has another uplink.
  std::ranges::stable_sort(spare, {}, [&](PortRef near) {
    const PortRef far = topology.port(near).peer;
    return std::ranges::count_if(
        std::array{near, far, PortRef{near.node, 0}, PortRef{far.node, 0}}, [&](PortRef part) {
          return exclusions.avoided.contains(fabric::place_of(topology, part));
        });
  });
  Islands islands(builder.draft());
  for (const PortRef near : spare) {
    const fabric::Port& port = topology.port(near);
    if (islands.join(near, port.peer)) builder.connect(near, port.peer, port.rate);
  }
  return std::move(builder).build();
}

std::vector<bool> nodes_joined_to(const Topology& topology, PortRef start) {
  Islands islands(topology);
  const fabric::PortIndex home = islands.island_of(start);
  std::vector<bool> joined(topology.nodes().size());
  for (const PortRef endport : topology.endports()) {
    if (islands.island_of(endport) == home) joined[endport.node] = true;
  }
  return joined;
}

bool same_routing_problem(const Topology& a, const Topology& b) {
  const auto same_node = [](const fabric::Node& x, const fabric::Node& y) {
    return x.guid == y.guid && x.type == y.type && x.port_count == y.port_count;
  };
  const auto same_port = [](const fabric::Port& x, const fabric::Port& y) {
    return x.peer == y.peer && x.lid == y.lid && x.lmc == y.lmc && (!x.peer || x.rate == y.rate);
  };
  if (!std::ranges::equal(a.nodes(), b.nodes(), same_node)) return false;
  for (NodeIndex node = 0; node < a.nodes().size(); ++node) {
    if (!std::ranges::equal(a.ports(node), b.ports(node), same_port)) return false;
  }
  return true;
}

}  // namespace weft::sm
