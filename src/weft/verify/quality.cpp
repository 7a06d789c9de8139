#include "weft/verify/quality.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <vector>

#include "weft/base/parallel.hpp"
#include "weft/base/random.hpp"
#include "weft/verify/route_tree.hpp"
#include "weft/verify/switch_graph.hpp"

namespace weft::verify {
namespace {

using fabric::kNone;

/// The fewest hops between every two switches that have hosts.
class LeafDistances {
 public:
  explicit LeafDistances(const SwitchGraph& graph) : rank_(graph.switch_count(), kNone) {
    std::vector<SwitchIndex> leaves;
    for (SwitchIndex index = 0; index < rank_.size(); ++index) {
      if (graph.hosts_on(index) == 0) continue;
      rank_[index] = static_cast<std::uint32_t>(leaves_++);
      leaves.push_back(index);
    }
    hops_.resize(leaves_ * leaves_);
    parallel_for(leaves_, [&](std::size_t rank, std::size_t) { search_from(graph, leaves[rank]); });
  }

  std::uint16_t between(SwitchIndex a, SwitchIndex b) const {
    return hops_[rank_[a] * leaves_ + rank_[b]];
  }

 private:
  void search_from(const SwitchGraph& graph, SwitchIndex start) {
    const std::size_t island_size = graph.islands()[graph.island_of(start)].size();
    std::vector<std::uint32_t> hops(graph.switch_count(), kNone);
    std::vector<SwitchIndex> queue{start};
    hops[start] = 0;
    for (std::size_t i = 0; queue.size() < island_size; ++i) {
      const SwitchIndex at = queue[i];
      for (Channel c = graph.first_channel(at); c < graph.first_channel(at + 1); ++c) {
        const SwitchIndex far = graph.far_switch(c);
        if (far == kNone || hops[far] != kNone) continue;
        hops[far] = hops[at] + 1;
        queue.push_back(far);
        if (rank_[far] != kNone)
          hops_[rank_[start] * leaves_ + rank_[far]] = static_cast<std::uint16_t>(hops[far]);
      }
    }
  }

  std::vector<std::uint32_t> rank_;  // among the leaves
  std::size_t leaves_ = 0;
  std::vector<std::uint16_t> hops_;
};

/// The traffic to the destinations that one worker has seen.
struct Traffic {
  Traffic(const SwitchGraph& graph, const ForwardingTables& tables)
      : tree(graph, tables), passing(graph.switch_count()), load(graph.channel_count()) {}

  void add(const SwitchGraph& graph, const LeafDistances& distances, const Destination& to) {
    tree.follow(to, to.lid);
    for (const SwitchIndex index : tree.order() | std::views::reverse) {
      const std::uint32_t own = graph.hosts_on(index);
      const std::uint32_t flows = std::exchange(passing[index], 0) + own;
      if (flows == 0 || index == to.home || !tree.arrives_from(index)) continue;
      load[tree.from(index).channel] += flows;
      passing[tree.from(index).next] += flows;
      if (own > 0) shortest_hops += std::uint64_t{own} * distances.between(to.home, index);
    }
  }

  RouteTree tree;
  std::vector<std::uint32_t> passing;  // by switch
  std::vector<std::uint32_t> load;     // by channel; 49,151 squared still fits
  std::uint64_t shortest_hops = 0;
};

Quality measure_load(const Topology& topology, const SwitchGraph& graph,
                     const ForwardingTables& tables) {
  const LeafDistances distances(graph);
  std::vector<std::optional<Traffic>> parts(worker_count());
  for_each_destination(graph, [&](const Destination& destination, std::size_t worker) {
    if (!destination.is_host || destination.lid_count == 0) return;
    if (!parts[worker]) parts[worker].emplace(graph, tables);
    parts[worker]->add(graph, distances, destination);
  });

  Quality quality;
  std::uint64_t hops = 0;
  std::uint64_t links = 0;
  for (Channel channel = 0; channel < graph.channel_count(); ++channel) {
    std::uint64_t load = 0;
    for (const std::optional<Traffic>& part : parts) load += part ? part->load[channel] : 0;
    hops += load;
    links += graph.far_switch(channel) != kNone ? 1 : 0;
    if (load <= quality.max_link_load) continue;
    quality.max_link_load = load;
    quality.busiest_exit = graph.exit_of(channel, topology);
  }
  std::uint64_t shortest_hops = 0;
  for (const std::optional<Traffic>& part : parts) shortest_hops += part ? part->shortest_hops : 0;
  if (hops == 0) return quality;
  quality.stretch = static_cast<double>(hops) / static_cast<double>(shortest_hops);
  quality.mean_link_load = static_cast<double>(hops) / static_cast<double>(links);
  return quality;
}

/// Appends the channels from one host to another, and tells whether the route arrives.
bool append_route(const SwitchGraph& graph, const ForwardingTables& tables, const Destination& from,
                  const Destination& to, std::vector<Channel>& channels) {
  if (to.lid_count == 0) return false;
  SwitchIndex at = from.home;
  SwitchIndex milestone = at;  // moved at every power of two, so a forwarding loop returns to it
  for (std::size_t hops = 1;; ++hops) {
    const PortNumber port = tables.output_port(at, to.lid);
    const SwitchIndex next = graph.far_switch(graph.channel(at, port));
    if (next == kNone || next == milestone) return at == to.home && port == to.port;
    channels.push_back(graph.channel(at, port));
    at = next;
    if ((hops & (hops - 1)) == 0) milestone = at;
  }
}

/// By channel: its rate over the median rate of the hosts.
std::vector<double> relative_rates(const Topology& topology, const SwitchGraph& graph) {
  std::vector<double> host_gbps;
  for (const Destination& each : graph.destinations()) {
    const double gbps = topology.port(each.endport).rate.data_gbps();
    if (each.is_host && gbps > 0) host_gbps.push_back(gbps);
  }
  std::vector<double> rates(graph.channel_count(), 1);
  if (host_gbps.empty()) return rates;
  const auto median = host_gbps.begin() + std::ssize(host_gbps) / 2;
  std::ranges::nth_element(host_gbps, median);
  for (SwitchIndex index = 0; index < graph.switch_count(); ++index) {
    Channel channel = graph.first_channel(index);
    for (const fabric::Port& port : topology.ports(topology.switches()[index])) {
      if (port.rate.data_gbps() > 0) rates[channel] = port.rate.data_gbps() / *median;
      ++channel;
    }
  }
  return rates;
}

/// The hosts of each island, in cabling order, so that a sample depends on neither the LIDs nor the
/// order of a file.
using Rings = std::vector<std::vector<const Destination*>>;

Rings list_rings(const Topology& topology, const SwitchGraph& graph) {
  Rings rings(graph.islands().size());
  for (const Destination& destination : graph.destinations()) {
    if (destination.is_host) rings[graph.island_of(destination.home)].push_back(&destination);
  }
  std::erase_if(rings, [](const auto& ring) { return ring.size() < 2; });
  for (std::vector<const Destination*>& ring : rings) {
    std::ranges::sort(ring, {}, [&](const Destination* host) {
      return std::pair(topology.node(topology.switches()[host->home]).guid, host->port);
    });
  }
  return rings;
}

struct Shares {
  double plain = 0;
  double weighted = 0;
};

/// The shares of line rate, added up, when the hosts of each island send round a random ring.
Shares permutation_shares(const SwitchGraph& graph, const ForwardingTables& tables,
                          const std::vector<double>& rates, Rings rings, Random random) {
  std::vector<Channel> channels;
  std::vector<std::size_t> route_starts{0};
  std::vector<double> rate_of_ends;
  const auto rate_of = [&](const Destination& host) {
    return rates[graph.channel(host.home, host.port)];
  };
  for (std::vector<const Destination*>& ring : rings) {
    random.shuffle(ring);
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const Destination& to = *ring[(i + 1) % ring.size()];
      if (append_route(graph, tables, *ring[i], to, channels)) {
        rate_of_ends.push_back(std::min(rate_of(*ring[i]), rate_of(to)));
        route_starts.push_back(channels.size());
      }
      channels.resize(route_starts.back());
    }
  }
  std::vector<std::uint32_t> flows(graph.channel_count());
  for (const Channel channel : channels) ++flows[channel];
  Shares shares;
  for (std::size_t route = 1; route < route_starts.size(); ++route) {
    std::uint32_t most = 1;
    double least = rate_of_ends[route - 1];
    for (std::size_t i = route_starts[route - 1]; i < route_starts[route]; ++i) {
      most = std::max(most, flows[channels[i]]);
      least = std::min(least, rates[channels[i]] / flows[channels[i]]);
    }
    shares.plain += 1.0 / most;
    shares.weighted += least;
  }
  return shares;
}

Shares measure_bandwidth(const Topology& topology, const SwitchGraph& graph,
                         const ForwardingTables& tables, double hops_in_all) {
  constexpr std::size_t kFlowsSampled = 400'000;
  constexpr double kMostHopsSampled = 40e6;
  constexpr std::size_t kMostRounds = 4'000;
  const Rings rings = list_rings(topology, graph);
  const std::size_t hosts = std::ranges::distance(rings | std::views::join);
  if (hosts == 0) return {1, 1};

  const std::vector<double> rates = relative_rates(topology, graph);
  const double hops_per_round = 1 + hops_in_all / static_cast<double>(hosts);
  const auto affordable = static_cast<std::size_t>(kMostHopsSampled / hops_per_round) + 1;
  std::vector<Shares> shares(std::min({kFlowsSampled / hosts + 1, kMostRounds, affordable}));
  parallel_for(shares.size(), [&](std::size_t round, std::size_t) {
    shares[round] = permutation_shares(graph, tables, rates, rings, Random(round));
  });
  Shares sum;
  for (const Shares& round : shares) sum = {sum.plain + round.plain, sum.weighted + round.weighted};
  const auto flows = static_cast<double>(shares.size() * hosts);
  return {sum.plain / flows, sum.weighted / flows};
}

/// One permutation, with each flow sent in parts. A switch knows only the load of its own ports.
class AdaptiveRound {
 public:
  AdaptiveRound(const SwitchGraph& graph, const ForwardingTables& tables,
                const fabric::PortGroups& groups, Random random)
      : graph_(graph),
        tables_(tables),
        groups_(groups),
        random_(random),
        load_(graph.channel_count()) {}

  /// Added up over the flows.
  double shares(Rings rings) {
    constexpr std::uint32_t kParts = 32;
    for (std::vector<const Destination*>& ring : rings) random_.shuffle(ring);
    for (std::uint32_t part = 0; part < kParts; ++part) {
      for (const std::vector<const Destination*>& ring : rings) {
        for (std::size_t i = 0; i < ring.size(); ++i)
          send(ring[i]->home, *ring[(i + 1) % ring.size()]);
      }
    }
    double sum = 0;
    std::uint32_t most = kParts;
    for (const Channel channel : walks_) {
      if (channel == kNone) sum += 1.0 / most;
      most = channel == kNone ? kParts : std::max(most, load_[channel]);
    }
    return sum;
  }

 private:
  Channel choose(SwitchIndex at, Lid lid) {
    const fabric::SwitchGroups::Run* run = groups_[at].find(lid);
    if (run == nullptr) return graph_.channel(at, tables_.output_port(at, lid));
    std::vector<PortNumber> ports = groups_[at].groups[run->group].list();
    std::ranges::rotate(ports,
                        ports.begin() + static_cast<std::ptrdiff_t>(random_.below(ports.size())));
    return graph_.channel(at, std::ranges::min(ports, {}, [&](PortNumber port) {
                            return load_[graph_.channel(at, port)];
                          }));
  }

  /// A part that is lost counts for nothing.
  void send(SwitchIndex at, const Destination& to) {
    const std::size_t start = walks_.size();
    for (; at != to.home; at = graph_.far_switch(walks_.back())) {
      if (at == kNone || walks_.size() - start > graph_.switch_count()) return walks_.resize(start);
      ++load_[walks_.emplace_back(choose(at, to.lid))];
    }
    walks_.push_back(kNone);
  }

  const SwitchGraph& graph_;
  const ForwardingTables& tables_;
  const fabric::PortGroups& groups_;
  Random random_;
  std::vector<std::uint32_t> load_;  // by channel
  std::vector<Channel> walks_;       // each ends with kNone
};

}  // namespace

double measure_adaptive_bandwidth(const Topology& topology, const ForwardingTables& tables,
                                  const fabric::PortGroups& groups) {
  constexpr std::size_t kFlowsSampled = 20'000;
  const SwitchGraph graph(topology, {});
  const Rings rings = list_rings(topology, graph);
  const std::size_t hosts = std::ranges::distance(rings | std::views::join);
  if (hosts == 0) return 1;
  std::vector<double> shares(kFlowsSampled / hosts + 1);
  parallel_for(shares.size(), [&](std::size_t round, std::size_t) {
    shares[round] = AdaptiveRound(graph, tables, groups, Random(round)).shares(rings);
  });
  return std::accumulate(shares.begin(), shares.end(), 0.0) /
         static_cast<double>(shares.size() * hosts);
}

Quality measure_quality(const Topology& topology, const ForwardingTables& tables, Lid unjudged) {
  const SwitchGraph graph(topology, unjudged);
  Quality quality = measure_load(topology, graph, tables);
  const Shares mean = measure_bandwidth(
      topology, graph, tables, quality.mean_link_load * static_cast<double>(graph.channel_count()));
  quality.bandwidth = mean.plain;
  quality.weighted_bandwidth = mean.weighted;
  return quality;
}

}  // namespace weft::verify
