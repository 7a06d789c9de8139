#include "weft/routing/order/turn_weights.hpp"

#include <array>
#include <numeric>
#include <ranges>

#include "weft/base/parallel.hpp"
#include "weft/routing/graph/hop_search.hpp"

namespace weft::routing {
namespace {

/// A number for each target of one search.
class PerTarget {
 public:
  static PerTarget all(float value) {
    PerTarget result;
    result.quads_.fill(Quad{} + value);
    return result;
  }

  float get(unsigned target) const { return quads_[target / 4][target % 4]; }
  void set(unsigned target, float value) { quads_[target / 4][target % 4] = value; }

  void add(const PerTarget& other, TargetSet targets) {
    for (std::size_t quad = 0; targets != 0; ++quad, targets >>= 4U) {
      quads_[quad] += other.quads_[quad] * kChosen[targets % 16];
    }
  }

  float dot(const PerTarget& other, TargetSet targets) const {
    Quad sum{};
    for (std::size_t quad = 0; targets != 0; ++quad, targets >>= 4U) {
      sum += quads_[quad] * other.quads_[quad] * kChosen[targets % 16];
    }
    return sum[0] + sum[1] + sum[2] + sum[3];
  }

 private:
  using Quad = float __attribute__((vector_size(16)));
  static constexpr Quad kChosen[16] = {{0, 0, 0, 0}, {1, 0, 0, 0}, {0, 1, 0, 0}, {1, 1, 0, 0},
                                       {0, 0, 1, 0}, {1, 0, 1, 0}, {0, 1, 1, 0}, {1, 1, 1, 0},
                                       {0, 0, 0, 1}, {1, 0, 0, 1}, {0, 1, 0, 1}, {1, 1, 0, 1},
                                       {0, 0, 1, 1}, {1, 0, 1, 1}, {0, 1, 1, 1}, {1, 1, 1, 1}};

  std::array<Quad, kTargetsPerSearch / 4> quads_{};
};

/// One switch's part in the traffic to the targets of one search.
struct EvenSplit {
  PerTarget sent;  // on each cable that leads nearer
  TargetSet busy = 0;
  // Neighbours' distances differ by at most 1, so the remainder by 3 tells which is nearer.
  std::array<TargetSet, 3> by_distance{};

  TargetSet targets_nearer_to(const EvenSplit& other) const {
    return (by_distance[1] & other.by_distance[0]) | (by_distance[2] & other.by_distance[1]) |
           (by_distance[0] & other.by_distance[2]);
  }
};

std::vector<EvenSplit> split_evenly(const SwitchGraph& graph, std::span<const Vertex> targets,
                                    HopSearch& search) {
  search.run(graph, nullptr, targets);
  std::vector<EvenSplit> splits(graph.size());
  for (unsigned nth = 0; nth < targets.size(); ++nth) {
    splits[targets[nth]].by_distance[0] = TargetSet{1} << nth;
  }
  const PerTarget one = PerTarget::all(1);
  for (const HopSearch::Visit& visit : search.visits() | std::views::reverse) {
    EvenSplit& here = splits[visit.vertex];
    here.by_distance[visit.distance % 3] |= visit.targets;
    const std::uint32_t hosts = graph.hosts(visit.vertex);
    if (hosts > 0) here.busy |= visit.targets;
    const TargetSet busy = here.busy & visit.targets;
    PerTarget ways;
    for (const HopSearch::Hop& hop : search.hops(visit)) ways.add(one, hop.targets & busy);
    // Until now `sent` has gathered what arrives from farther away.
    for_each_target(busy, [&](unsigned target) {
      const auto own = static_cast<float>(hosts * graph.hosts(targets[target]));
      here.sent.set(target, (here.sent.get(target) + own) / ways.get(target));
    });
    for (const HopSearch::Hop& hop : search.hops(visit)) {
      EvenSplit& next = splits[graph.link(hop.link).far];
      next.sent.add(here.sent, hop.targets & busy);
      next.busy |= hop.targets & busy;
    }
  }
  return splits;
}

/// Adds to `turns[to][from]`, per pair of cables, the traffic through one switch.
void add_turns(const SwitchGraph& graph, Vertex through, const std::vector<EvenSplit>& splits,
               std::span<float> turns) {
  const std::span<const Neighbour> around = graph.neighbours(through);
  const EvenSplit& here = splits[through];
  std::vector<TargetSet> arriving(around.size());
  TargetSet passing = 0;
  for (std::size_t from = 0; from < around.size(); ++from) {
    const EvenSplit& there = splits[around[from].vertex];
    passing |= arriving[from] = there.targets_nearer_to(here) & there.busy;
  }
  if (passing == 0) return;

  std::vector<TargetSet> leaving(around.size());
  PerTarget share;
  for (std::size_t to = 0; to < around.size(); ++to) {
    leaving[to] = here.targets_nearer_to(splits[around[to].vertex]) & passing;
    share.add(PerTarget::all(static_cast<float>(around[to].cables)), leaving[to]);
  }
  for_each_target(passing, [&](unsigned n) { share.set(n, 1 / std::max(1.0F, share.get(n))); });

  // Equivalent neighbours stand together and share one row.
  std::vector<float> row(around.size());
  TargetSet row_is_for = 0;
  for (std::size_t to = 0; to < around.size(); ++to) {
    if (leaving[to] == 0) continue;
    if (leaving[to] != row_is_for) {
      row_is_for = leaving[to];
      for (std::size_t from = 0; from < around.size(); ++from) {
        row[from] = splits[around[from].vertex].sent.dot(share, arriving[from] & row_is_for);
      }
    }
    for (std::size_t from = 0; from < around.size(); ++from) {
      turns[to * around.size() + from] += row[from];
    }
  }
}

}  // namespace

TurnWeights::TurnWeights(const SwitchGraph& graph) : weights_(graph.size()) {
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    weights_[vertex].resize(index(graph.neighbours(vertex).size(), 0));
  }
}

std::uint64_t TurnWeights::total(Vertex through) const {
  return std::transform_reduce(weights_[through].begin(), weights_[through].end(), std::uint64_t{0},
                               std::plus{}, widen);
}

std::uint64_t TurnWeights::total() const {
  std::uint64_t sum = 0;
  for (Vertex through = 0; through < weights_.size(); ++through) sum += total(through);
  return sum;
}

TurnWeights shortest_route_turns(const SwitchGraph& graph) {
  const std::vector<Vertex>& leaves = graph.leaves();
  std::vector<std::vector<EvenSplit>> splits(searches_for(leaves.size()));
  std::vector<HopSearch> searches(worker_count());
  parallel_for(splits.size(), [&](std::size_t search, std::size_t worker) {
    splits[search] = split_evenly(graph, share_of_search(leaves, search), searches[worker]);
  });

  constexpr float kUnitsPerRoute = 16;
  TurnWeights weights(graph);
  parallel_for(graph.size(), [&](std::size_t through, std::size_t /*worker*/) {
    const std::span<const Neighbour> around = graph.neighbours(through);
    std::vector<float> turns(around.size() * around.size());
    for (const std::vector<EvenSplit>& each : splits) add_turns(graph, through, each, turns);
    for (std::size_t from = 0; from < around.size(); ++from) {
      for (std::size_t to = 0; to < from; ++to) {
        const float routes = (turns[to * around.size() + from] + turns[from * around.size() + to]) *
                             static_cast<float>(around[from].cables * around[to].cables);
        if (routes == 0) continue;
        weights.set(through, from, to, static_cast<std::uint64_t>(routes * kUnitsPerRoute) + 1);
      }
    }
  });
  return weights;
}

}  // namespace weft::routing
