#include "weft/routing/adaptive/groups.hpp"

#include <algorithm>
#include <map>

#include "weft/base/parallel.hpp"

namespace weft::routing {
namespace {

using fabric::kNone;
using fabric::PortMask;

/// All hosts of a switch, a "leaf", share their groups. Arrays are by leaf, so that loops over them
/// vectorise.
class GroupDeriver {
 public:
  GroupDeriver(const Topology& topology, const Routes& routes)
      : tables_(routes.tables), switches_(topology.switches().size()) {
    std::vector<std::size_t> rank(switches_.size());
    for (const Guid guid : routes.order) {
      order_.push_back(topology.node(topology.find(guid).value()).switch_index);
      rank[order_.back()] = order_.size();
    }
    for (SwitchIndex index = 0; index < switches_.size(); ++index) {
      for (const PortRef end : topology.sockets(topology.switches()[index])) {
        if (!topology.is_trunk(end)) continue;
        const SwitchIndex far = topology.node(topology.port(end).peer.node).switch_index;
        if (far != index)
          switches_[index].hops.push_back(
              {far, end.number, rank[far] > rank[index], topology.port(end).rate.data_gbps()});
      }
    }
    list_spans(topology);
  }

  fabric::PortGroups derive(std::size_t most_groups) {
    parallel_for(switches_.size(),
                 [this](std::size_t index, std::size_t /*worker*/) { note_static_ways(index); });
    for (const SwitchIndex index : order_ | std::views::reverse) measure_descents(switches_[index]);
    for (const SwitchIndex index : order_) measure_ascents(switches_[index]);
    fabric::PortGroups groups(switches_.size());
    parallel_for(groups.size(), [&](std::size_t index, std::size_t /*worker*/) {
      groups[index] = gather(switches_[index], most_groups);
    });
    return groups;
  }

 private:
  using Distances = std::vector<std::uint8_t>;
  static constexpr std::uint8_t kFar = 254;
  static constexpr std::uint8_t kGoesDown = 1;
  static constexpr std::uint8_t kGoesElsewhere = 2;

  struct Hop {
    SwitchIndex far = 0;
    PortNumber port = 0;
    bool is_down = false;
    double gbps = 0;
  };
  struct Switch {
    std::vector<Hop> hops;
    std::uint32_t leaf = kNone;
    std::vector<std::uint8_t> ways;  // of the static routes to a leaf's LIDs
    Distances distance;
    Distances descent;  // kFar unless every choice from here goes down
  };
  /// Neighbouring LIDs of one leaf.
  struct Span {
    Lid first;
    Lid last;
    std::uint32_t leaf = 0;
  };

  void list_spans(const Topology& topology) {
    std::vector<fabric::Endpoint> hosts = topology.endpoints();
    std::erase_if(hosts, [](const fabric::Endpoint& each) { return !each.is_host || !each.lid; });
    std::ranges::sort(hosts, {}, &fabric::Endpoint::lid);
    for (const fabric::Endpoint& host : hosts) {
      std::uint32_t& leaf = switches_[topology.node(host.socket.node).switch_index].leaf;
      if (leaf == kNone) leaf = leaf_count_++;
      if (spans_.empty() || spans_.back().leaf != leaf ||
          spans_.back().last.value + 1 != host.lid.value)
        spans_.push_back({host.lid, {}, leaf});
      spans_.back().last = Lid(host.lid.value + (1U << host.lmc) - 1);
    }
  }

  void note_static_ways(SwitchIndex index) {
    Switch& at = switches_[index];
    std::array<std::uint8_t, 256> way_of{};
    way_of.fill(kGoesElsewhere);
    for (const Hop& hop : at.hops) way_of[hop.port] = hop.is_down ? kGoesDown : kGoesElsewhere;
    const std::vector<PortNumber> row = tables_.row(index).to_vector();
    at.ways.resize(leaf_count_);
    for (const Span& span : spans_) {
      std::uint8_t ways = 0;
      for (std::size_t lid = span.first.value; lid <= span.last.value; ++lid)
        ways |= way_of[row[lid]];
      at.ways[span.leaf] |= ways;
    }
  }

  /// After a hop down, a packet must go on down.
  const Distances& beyond(const Hop& hop) const {
    return hop.is_down ? switches_[hop.far].descent : switches_[hop.far].distance;
  }

  Distances nearest(const Switch& at, bool is_down) const {
    Distances least(leaf_count_, kFar - 1);
    for (const Hop& hop : at.hops) {
      if (hop.is_down == is_down)
        std::ranges::transform(least, beyond(hop), least.begin(),
                               [](std::uint8_t a, std::uint8_t b) { return std::min(a, b); });
    }
    for (std::uint8_t& hops : least) ++hops;
    return least;
  }

  void measure_descents(Switch& at) const {
    at.descent = at.distance = nearest(at, true);
    for (std::size_t leaf = 0; leaf < leaf_count_; ++leaf) {
      if (at.ways[leaf] != kGoesDown) at.descent[leaf] = kFar;
    }
    if (at.leaf != kNone) at.descent[at.leaf] = at.distance[at.leaf] = 0;
  }

  /// Where a static route goes down, packets may have come down, so no group goes up.
  static bool may_ascend(const Switch& at, std::size_t leaf) {
    return (at.ways[leaf] & kGoesDown) == 0;
  }

  void measure_ascents(Switch& at) const {
    const Distances above = nearest(at, false);
    for (std::size_t leaf = 0; leaf < leaf_count_; ++leaf) {
      if (may_ascend(at, leaf)) at.distance[leaf] = std::min(at.distance[leaf], above[leaf]);
    }
  }

  /// One that has less than half the rate of the best would hold up the flows that meet it.
  static PortMask without_slow_ports(const Switch& at, const PortMask& ports) {
    double best = 0;
    for (const Hop& hop : at.hops) best = std::max(best, ports.has(hop.port) ? hop.gbps : 0);
    PortMask kept;
    for (const Hop& hop : at.hops) {
      if (ports.has(hop.port) && (hop.gbps == 0 || 2 * hop.gbps >= best)) kept.add(hop.port);
    }
    return kept;
  }

  fabric::SwitchGroups gather(const Switch& at, std::size_t most_groups) const {
    std::vector<PortMask> members(leaf_count_);
    for (const Hop& hop : at.hops) {
      const Distances& further = beyond(hop);
      for (std::size_t leaf = 0; leaf < leaf_count_; ++leaf) {
        if (further[leaf] + 1 == at.distance[leaf] && (hop.is_down || may_ascend(at, leaf)))
          members[leaf].add(hop.port);
      }
    }
    fabric::SwitchGroups gathered;
    std::map<PortMask, std::uint32_t> numbers;
    for (const Span& span : spans_) {
      const auto [known, is_new] = numbers.try_emplace(members[span.leaf], kNone);
      if (is_new && gathered.groups.size() < most_groups) {
        if (const PortMask ports = without_slow_ports(at, known->first); ports.list().size() > 1) {
          known->second = gathered.groups.size();
          gathered.groups.push_back(ports);
        }
      }
      if (known->second != kNone)
        gathered.append({span.first, span.last, static_cast<std::uint16_t>(known->second)});
    }
    return gathered;
  }

  const ForwardingTables& tables_;
  std::vector<Switch> switches_;
  std::vector<SwitchIndex> order_;
  std::vector<Span> spans_;  // by LID
  std::uint32_t leaf_count_ = 0;
};

}  // namespace

fabric::PortGroups derive_groups(const Topology& topology, const Routes& routes,
                                 std::size_t most_groups) {
  if (!routes.follows_order) return fabric::PortGroups(topology.switches().size());
  return GroupDeriver(topology, routes).derive(most_groups);
}

}  // namespace weft::routing
