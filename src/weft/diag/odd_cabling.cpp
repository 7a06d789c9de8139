#include "weft/diag/odd_cabling.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "weft/base/text.hpp"
#include "weft/diag/chart.hpp"
#include "weft/diag/majority.hpp"

namespace weft::diag {
namespace {

// A spine may have a few hosts, such as the manager's, and is no leaf for that.
constexpr std::size_t kMostTrunksPerHost = 4;
// In a torus or a dragonfly most trunks join two switches with hosts.
constexpr std::size_t kFewestUplinksPerCrossLink = 10;

struct Leaf {
  NodeIndex node = 0;
  std::map<NodeIndex, std::size_t> uplinks;  // by spine
  std::size_t uplink_count = 0;
  std::vector<PortRef> cross_links;  // those of which it has the first end
};

std::vector<Leaf> list_leaves(const Topology& topology) {
  std::vector<bool> is_leaf(topology.nodes().size());
  for (const NodeIndex node : topology.switches()) {
    std::size_t hosts = 0;
    std::size_t trunks = 0;
    for (const fabric::Port& port : topology.ports(node)) {
      hosts += port.peer && topology.node(port.peer.node).is_host() ? 1 : 0;
      trunks += port.peer && topology.node(port.peer.node).is_switch() ? 1 : 0;
    }
    is_leaf[node] = hosts != 0 && kMostTrunksPerHost * hosts >= trunks;
  }
  std::vector<Leaf> leaves;
  for (const NodeIndex node : topology.switches()) {
    if (!is_leaf[node]) continue;
    Leaf& leaf = leaves.emplace_back(Leaf{node});
    for (const PortRef end : topology.sockets(node)) {
      if (!topology.is_trunk(end)) continue;
      const PortRef far = topology.port(end).peer;
      if (!is_leaf[far.node]) {
        ++leaf.uplinks[far.node];
        ++leaf.uplink_count;
      } else if (fabric::first_end(topology, end, far) == end) {
        leaf.cross_links.push_back(end);
      }
    }
  }
  return leaves;
}

/// The leaves that share spines, however indirectly.
std::map<NodeIndex, std::vector<const Leaf*>> group_pods(const Topology& topology,
                                                         const std::vector<Leaf>& leaves) {
  std::vector<NodeIndex> leader(topology.nodes().size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](NodeIndex node) {
    while (leader[node] != node) node = leader[node] = leader[leader[node]];
    return node;
  };
  for (const Leaf& leaf : leaves) {
    for (const auto& [spine, count] : leaf.uplinks) leader[leader_of(spine)] = leader_of(leaf.node);
  }
  std::map<NodeIndex, std::vector<const Leaf*>> pods;
  for (const Leaf& leaf : leaves) pods[leader_of(leaf.node)].push_back(&leaf);
  return pods;
}

void note_uneven_uplinks(const Topology& topology, const std::vector<const Leaf*>& pod,
                         std::vector<Oddity>& found) {
  Majority<std::size_t> counts;
  for (const Leaf* leaf : pod) counts.add(leaf->uplink_count);
  const auto [usual, votes] = counts.leader();
  for (const Leaf* leaf : pod) {
    const std::string name = topology.name(leaf->node);
    if (leaf->uplink_count != usual && 2 * votes >= pod.size()) {
      found.push_back(
          {{leaf->node, 0},
           fmt::format("{} has {}; {} {}.", name, count_of(leaf->uplink_count, "uplink"),
                       count_of(votes, "leaf beside it has", "leaves beside it have"), usual)});
    } else if (!leaf->uplinks.empty()) {
      const auto [fewest, most] = std::ranges::minmax_element(
          leaf->uplinks, {}, [](const auto& each) { return each.second; });
      if (most->second - fewest->second < 2) continue;
      found.push_back(
          {{leaf->node, 0},
           fmt::format("{} has {} to {}, but {} to {}.", name, count_of(most->second, "uplink"),
                       topology.name(most->first), fewest->second, topology.name(fewest->first))});
    }
  }
}

/// In a cluster with rails, each leaf has the adapters of one name, such as all mlx5_3.
void note_wrong_rails(const Topology& topology, const std::vector<Leaf>& leaves,
                      std::vector<Oddity>& found) {
  const auto rail_at = [&](PortRef socket) {
    const PortRef far = topology.port(socket).peer;
    return far && topology.node(far.node).is_host() ? adapter_name(topology.node(far.node)) : "";
  };
  std::map<NodeIndex, std::pair<std::string_view, std::size_t>> rails;
  std::set<std::string_view> rail_names;
  std::map<std::string_view, std::set<std::string_view>> adapters_of;
  for (const Leaf& leaf : leaves) {
    Majority<std::string_view> names;
    for (const PortRef socket : topology.sockets(leaf.node)) {
      if (rail_at(socket).empty()) continue;
      names.add(rail_at(socket));
      adapters_of[machine_name(topology.node(topology.port(socket).peer.node))].insert(
          rail_at(socket));
    }
    if (!names.is_clear()) continue;
    rails[leaf.node] = names.leader();
    rail_names.insert(names.leader().first);
  }
  for (const auto& [node, rail] : rails) {
    for (const PortRef socket : topology.sockets(node)) {
      if (rail_at(socket) == rail.first || !rail_names.contains(rail_at(socket))) continue;
      const PortRef host = topology.port(socket).peer;
      // Another kind of computer, such as a storage server, numbers its adapters otherwise.
      if (!adapters_of[machine_name(topology.node(host.node))].contains(rail.first)) continue;
      found.push_back(
          {socket,
           fmt::format("{} may be on the wrong rail: it is at {}, where {} {}.",
                       topology.name(host), topology.name(socket),
                       count_of(rail.second, "host has its", "hosts have their"), rail.first)});
    }
  }
}

}  // namespace

std::vector<Oddity> find_odd_cabling(const Topology& topology) {
  const std::vector<Leaf> leaves = list_leaves(topology);
  std::vector<Oddity> found;
  note_wrong_rails(topology, leaves, found);
  std::size_t uplinks = 0;
  std::vector<PortRef> cross_links;
  for (const Leaf& leaf : leaves) {
    uplinks += leaf.uplink_count;
    std::ranges::copy(leaf.cross_links, std::back_inserter(cross_links));
  }
  if (uplinks < kFewestUplinksPerCrossLink * cross_links.size()) return found;
  for (const PortRef end : cross_links) {
    const PortRef far = topology.port(end).peer;
    found.push_back(
        {end, fmt::format("The cable {} joins {}.", fabric::cable_name(topology, end, far),
                          far.node == end.node ? "a leaf to itself" : "two leaves")});
  }
  for (const auto& [leader, pod] : group_pods(topology, leaves))
    note_uneven_uplinks(topology, pod, found);
  return found;
}

}  // namespace weft::diag
