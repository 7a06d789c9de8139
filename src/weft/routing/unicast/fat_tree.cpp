#include "weft/routing/unicast/fat_tree.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <set>
#include <tuple>
#include <utility>

#include "weft/base/parallel.hpp"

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

/// The switch ports where hosts would make all leaves alike, as in a fat tree that is not full yet.
/// There are none if the leaves are alike already, or cannot be made so.
///
/// Nor are there any if the same places are empty on most leaves. Each place stands for one way
/// up, so routing as if they were taken would leave those ways idle and crowd the others.
std::vector<PortRef> find_empty_sockets(const Topology& topology, const SwitchGraph& graph) {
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

  std::vector<PortRef> empty;
  std::vector<double> hosts_by_place(places);
  for (const Vertex leaf : leaves) {
    const NodeIndex node = graph.node(leaf);
    const PortSet taken = sockets_of(graph, leaf);
    const PortSet all = fill_up(topology.ports(node), taken, usual, places);
    if (all.count() < places) return {};
    for (std::size_t number = 1, place = 0; place < places; ++number) {
      if (!all[number]) continue;
      hosts_by_place[place++] += taken[number] ? 1 : 0;
      if (!taken[number]) empty.push_back({node, static_cast<PortNumber>(number)});
    }
  }
  return is_spread_evenly(hosts_by_place) ? empty : std::vector<PortRef>();
}

/// The uplink of each of `count` hosts in a row. The rounds over the uplinks differ in length by
/// one at most, so that neighbours differ even where the row wraps round.
std::vector<std::uint8_t> rounds_over(std::size_t uplinks, std::size_t count) {
  const std::size_t rounds = (count + uplinks - 1) / uplinks;
  std::vector<std::uint8_t> choices;
  choices.reserve(count);
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::size_t length = count / rounds + (round < count % rounds ? 1 : 0);
    for (std::size_t nth = 0; nth < length; ++nth) choices.push_back(nth);
  }
  return choices;
}

}  // namespace

struct FatTree::Turns {
  struct Choices {
    std::map<Vertex, std::vector<std::uint32_t>> by_plane;  // the hosts whose routes pass there
    std::vector<std::uint8_t> uplink;                       // by host
  };

  std::vector<PortNumber> sockets;        // by host
  std::vector<std::uint16_t> lids;        // by host, after keep_only()
  std::vector<std::uint32_t> first_host;  // by leaf, and one more
  std::vector<Choices> tiers;
};

FatTree::FatTree(const SwitchGraph& real, std::unique_ptr<const SwitchGraph> filled)
    : filled_(std::move(filled)),
      graph_(filled_ ? *filled_ : real),
      senders_before_{0},
      switches_(graph_.size()) {
  for (const Vertex leaf : graph_.leaves()) {
    senders_before_.push_back(senders_before_.back() + real.hosts(real.find(graph_.guid(leaf))));
  }
}

std::optional<FatTree> FatTree::recognise(const Topology& topology, const SwitchGraph& graph) {
  if (graph.host_count() == 0 || graph.link_count() == 0) return std::nullopt;
  const auto try_with = [&](std::unique_ptr<const SwitchGraph> filled) -> std::optional<FatTree> {
    FatTree tree(graph, std::move(filled));
    if (tree.is_in_tiers() && tree.find_leaves_below() && tree.find_planes()) return tree;
    return std::nullopt;
  };
  if (auto tree = try_with(nullptr)) return tree;
  const std::vector<PortRef> empty = find_empty_sockets(topology, graph);
  if (empty.empty()) return std::nullopt;
  return try_with(std::make_unique<const SwitchGraph>(topology, empty));
}

std::vector<Guid> FatTree::order() const {
  Listing from_a_leaf(graph_.size());
  from_a_leaf.add(0);
  from_a_leaf.spread([&](Vertex vertex) { return graph_.links(vertex); });
  return SwitchOrder(from_a_leaf.listed()).guids(graph_);
}

// Routes turn between a child and any other neighbour, so not both may come earlier.
bool FatTree::is_allowed_by(std::span<const Guid> switches) const {
  const SwitchOrder order(vertices_of(graph_, switches));
  for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
    const auto is_earlier_child = [&](const Neighbour& neighbour) {
      return neighbour.vertex < vertex && order.goes_down(neighbour.vertex, vertex);
    };
    if (std::ranges::any_of(graph_.neighbours(vertex), is_earlier_child) &&
        ways_up(graph_, order, vertex) > 1) {
      return false;
    }
  }
  return true;
}

bool FatTree::is_in_tiers() {
  for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
    const std::uint32_t tier = graph_.tier(vertex);
    std::size_t up = 0;
    for (const Link& link : graph_.links(vertex)) {
      if (graph_.tier(link.far) == tier || link.slowness != graph_.link(0).slowness) return false;
      up += graph_.tier(link.far) > tier ? 1 : 0;
    }
    const std::size_t down = graph_.hosts(vertex) + graph_.links(vertex).size() - up;
    if (down == 0 || (tier != top_tier() && up < down)) return false;
    if (tier == tiers_.size()) tiers_.push_back({.uplinks = up, .downlinks = down});
    if (up != tiers_[tier].uplinks || down != tiers_[tier].downlinks) return false;
  }
  return true;
}

// Below each switch are consecutive leaves, each through one child, and below the top tier all.
bool FatTree::find_leaves_below() {
  Vertex leaves = 0;
  for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
    std::vector<std::pair<Vertex, Vertex>> ranges;
    if (graph_.tier(vertex) == 0) ranges.emplace_back(vertex, leaves = vertex + 1);
    for (const Neighbour& neighbour : graph_.neighbours(vertex)) {
      const Switch& child = switches_[neighbour.vertex];
      if (neighbour.vertex < vertex) ranges.emplace_back(child.first_leaf, child.end_leaf);
    }
    std::ranges::sort(ranges);
    Switch& here = switches_[vertex];
    here.first_leaf = here.end_leaf = ranges.front().first;
    for (const auto& [first, end] : ranges) {
      if (std::exchange(here.end_leaf, end) != first) return false;
    }
    const std::uint32_t hosts = (here.end_leaf - here.first_leaf) * graph_.hosts(0);
    const std::uint32_t usual = std::exchange(tiers_[graph_.tier(vertex)].hosts_below, hosts);
    if (usual != 0 && usual != hosts) return false;
    if (graph_.tier(vertex) == top_tier() && here.end_leaf - here.first_leaf != leaves)
      return false;
  }
  return true;
}

bool FatTree::find_planes() {
  for (Vertex vertex = graph_.size(); vertex-- > 0;) {
    // Parallel cables stand far apart, so that hosts next to each other take different switches.
    std::vector<std::tuple<std::uint32_t, Vertex, LinkIndex>> sorted;
    LinkIndex link = graph_.first_link(vertex);
    for (const Neighbour& neighbour : graph_.neighbours(vertex)) {
      for (std::uint32_t cable = 0; cable < neighbour.cables; ++cable, ++link) {
        if (neighbour.vertex > vertex) sorted.emplace_back(cable, above(link).plane, link);
      }
    }
    std::ranges::sort(sorted);
    Switch& here = switches_[vertex];
    for (const auto& [cable, plane, uplink] : sorted) here.uplinks.push_back(uplink);
    here.plane = here.uplinks.empty() ? vertex : above(here.uplinks.front()).plane;

    const Vertex model =
        tiers_[graph_.tier(vertex)].models.try_emplace(here.plane, vertex).first->second;
    const auto plane_of = [&](LinkIndex uplink) { return above(uplink).plane; };
    if (!std::ranges::equal(here.uplinks, switches_[model].uplinks, {}, plane_of, plane_of))
      return false;
  }
  return true;
}

// Each further LID of a port starts one uplink further on, and so keeps to links of its own.
FatTree::Turns FatTree::take_turns(std::uint8_t offset, std::size_t spared_uplinks) const {
  Turns turns{.tiers = std::vector<Turns::Choices>(top_tier() + 1)};
  for (const Vertex leaf : graph_.leaves()) {
    turns.first_host.push_back(turns.sockets.size());
    for (const PortNumber socket : graph_.sockets(leaf)) {
      turns.tiers[0].by_plane[switches_[leaf].plane].push_back(turns.sockets.size());
      turns.sockets.push_back(socket);
    }
  }
  turns.first_host.push_back(turns.sockets.size());

  std::size_t rotation = offset;
  for (std::uint32_t tier = 0; tier < top_tier(); ++tier) {
    const std::size_t uplinks = tiers_[tier].uplinks;
    const std::size_t spared = std::min(spared_uplinks, uplinks - tiers_[tier].downlinks);
    turns.tiers[tier].uplink.resize(turns.sockets.size());
    for (const auto& [plane, hosts] : turns.tiers[tier].by_plane) {
      const std::vector<std::uint8_t> choices = rounds_over(uplinks - spared, hosts.size());
      const Switch& model = switches_[tiers_[tier].models.at(plane)];
      for (std::size_t nth = 0; nth < hosts.size(); ++nth) {
        const std::size_t choice = (choices[nth] + rotation) % uplinks;
        turns.tiers[tier].uplink[hosts[nth]] = choice;
        turns.tiers[tier + 1].by_plane[above(model.uplinks[choice]).plane].push_back(hosts[nth]);
      }
    }
    rotation /= uplinks;
  }
  return turns;
}

// The turns are taken by all sockets, so that no route depends on which hosts are there.
FatTree::Turns FatTree::keep_only(const Turns& all, std::uint8_t offset,
                                  const std::vector<bool>& is_wanted) const {
  Turns kept{.tiers = std::vector<Turns::Choices>(all.tiers.size())};
  std::vector<std::uint32_t> place_of(all.sockets.size(), kNone);
  for (const Vertex leaf : graph_.leaves()) {
    kept.first_host.push_back(kept.sockets.size());
    std::uint32_t host = all.first_host[leaf];
    for (const Destination& each : graph_.destinations(leaf)) {
      if (each.offset != offset || !is_wanted[each.lid.value]) continue;
      while (all.sockets[host] != each.port) ++host;
      place_of[host] = kept.sockets.size();
      kept.sockets.push_back(each.port);
      kept.lids.push_back(each.lid.value);
      for (std::uint32_t tier = 0; tier < top_tier(); ++tier)
        kept.tiers[tier].uplink.push_back(all.tiers[tier].uplink[host]);
    }
  }
  kept.first_host.push_back(kept.sockets.size());
  for (std::size_t tier = 0; tier < all.tiers.size(); ++tier) {
    for (const auto& [plane, hosts] : all.tiers[tier].by_plane) {
      std::vector<std::uint32_t>& passing = kept.tiers[tier].by_plane[plane];
      for (const std::uint32_t host : hosts) {
        if (place_of[host] != kNone) passing.push_back(place_of[host]);
      }
    }
  }
  return kept;
}

// In a shift, the hosts below a switch send to as many hosts in a row. No two may share an uplink.
bool FatTree::are_far_apart(const Turns& turns) const {
  const std::size_t count = turns.sockets.size();
  for (std::uint32_t tier = 0; tier < top_tier(); ++tier) {
    for (const auto& [plane, hosts] : turns.tiers[tier].by_plane) {
      std::array<std::size_t, SwitchGraph::kPortNumbers> free_from{};
      for (const std::size_t lap : {std::size_t{0}, count}) {
        for (const std::uint32_t host : hosts) {
          std::size_t& earliest = free_from[turns.tiers[tier].uplink[host]];
          if (lap + host < std::exchange(earliest, lap + host + tiers_[tier].hosts_below))
            return false;
        }
      }
    }
  }
  return true;
}

// Rounds that use all spare uplinks may not come out even.
std::size_t FatTree::uplinks_to_spare() const {
  std::size_t most = 0;
  for (std::uint32_t tier = 0; tier < top_tier(); ++tier) {
    most = std::max(most, tiers_[tier].uplinks - tiers_[tier].downlinks);
  }
  for (std::size_t spared = 0; most != 0 && spared <= most; ++spared) {
    if (are_far_apart(take_turns(0, spared))) return spared;
  }
  return 0;
}

void FatTree::fill_table(Vertex vertex, const Turns& turns, std::span<PortNumber> row) const {
  std::array<PortNumber, SwitchGraph::kPortNumbers> ports{};  // by choice of uplink
  const auto fill = [&](std::size_t first, std::size_t end, std::uint32_t tier) {
    const std::uint16_t* const lids = turns.lids.data();
    const std::uint8_t* const choices = turns.tiers[tier].uplink.data();
    PortNumber* const entries = row.data();
    for (std::size_t host = first; host < end; ++host) entries[lids[host]] = ports[choices[host]];
  };
  const Switch& here = switches_[vertex];
  const std::uint32_t tier = graph_.tier(vertex);
  if (!here.uplinks.empty()) {
    std::ranges::transform(here.uplinks, ports.begin(),
                           [&](LinkIndex up) { return graph_.link(up).port; });
    fill(0, turns.sockets.size(), tier);
  }
  for (std::size_t host = turns.first_host[here.first_leaf];
       tier == 0 && host < turns.first_host[here.end_leaf]; ++host) {
    row[turns.lids[host]] = turns.sockets[host];
  }
  // A route comes down the cable that was chosen for it. One that strays here takes any.
  for (const Neighbour& neighbour : graph_.neighbours(vertex)) {
    if (neighbour.vertex > vertex) continue;
    const Switch& child = switches_[neighbour.vertex];
    const auto port_of = [&](LinkIndex up) { return graph_.link(graph_.link(up).back).port; };
    const auto leads_here = [&](LinkIndex up) { return graph_.link(up).far == vertex; };
    const PortNumber any = port_of(*std::ranges::find_if(child.uplinks, leads_here));
    std::ranges::transform(child.uplinks, ports.begin(),
                           [&](LinkIndex up) { return leads_here(up) ? port_of(up) : any; });
    fill(turns.first_host[child.first_leaf], turns.first_host[child.end_leaf], tier - 1);
  }
}

// Both ways on the uplinks: the hosts below send to those beyond, and the others to those below.
void FatTree::add_load(Vertex vertex, const Turns& turns, std::span<std::uint32_t> load) const {
  const Switch& here = switches_[vertex];
  const Turns::Choices& tier = turns.tiers[graph_.tier(vertex)];
  const auto passing = tier.by_plane.find(here.plane);
  if (here.uplinks.empty() || passing == tier.by_plane.end()) return;
  std::array<std::uint32_t, SwitchGraph::kPortNumbers> in_all{};
  std::array<std::uint32_t, SwitchGraph::kPortNumbers> below{};
  const std::vector<std::uint32_t>& hosts = passing->second;
  for (const std::uint32_t host : hosts) ++in_all[tier.uplink[host]];
  const auto end = std::ranges::lower_bound(hosts, turns.first_host[here.end_leaf]);
  for (auto host = std::ranges::lower_bound(hosts, turns.first_host[here.first_leaf]); host != end;
       ++host) {
    ++below[tier.uplink[*host]];
  }
  const std::uint32_t senders = senders_before_[here.end_leaf] - senders_before_[here.first_leaf];
  for (std::size_t choice = 0; choice < here.uplinks.size(); ++choice) {
    const Link& up = graph_.link(here.uplinks[choice]);
    load[up.port_index] += senders * (in_all[choice] - below[choice]);
    load[graph_.link(up.back).port_index] += (senders_before_.back() - senders) * below[choice];
  }
}

void FatTree::route_hosts(std::span<const Destination> destinations, Routes& routes) const {
  std::vector<bool> is_wanted(kLastUnicastLid.value + 1);
  unsigned offsets = 0;
  for (const Destination& each : destinations) {
    is_wanted[each.lid.value] = each.is_host;
    if (each.is_host) offsets = std::max(offsets, each.offset + 1U);
  }
  const std::size_t spared = uplinks_to_spare();
  for (unsigned offset = 0; offset < offsets; ++offset) {
    const Turns turns = keep_only(take_turns(offset, spared), offset, is_wanted);
    parallel_for(graph_.size(), [&](std::size_t vertex, std::size_t /*worker*/) {
      fill_table(vertex, turns, routes.tables.mutable_row(graph_.switch_index(vertex)));
      add_load(vertex, turns, routes.load);
    });
  }
}

}  // namespace weft::routing
