#include "weft/routing/order/switch_order.hpp"

#include <algorithm>
#include <queue>
#include <ranges>
#include <set>
#include <tuple>

#include "weft/routing/order/turn_weights.hpp"

namespace weft::routing {
namespace {

/// Takes switches out of the graph one by one. The order is the reverse of this, so taking a switch
/// out forbids the turns through it among its remaining neighbours.
class Elimination {
 public:
  Elimination(const SwitchGraph& graph, const TurnWeights& weights, std::span<const Vertex> settled)
      : graph_(graph),
        weights_(weights),
        settled_(settled.begin(), settled.end()),
        switches_(graph.size()) {
    for (const Vertex vertex : settled) switches_[vertex].settled = true;
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      switches_[vertex].weight = weights.total(vertex);
      switches_[vertex].neighbours = graph.neighbours(vertex).size();
      if (!switches_[vertex].settled) candidates_.insert(key(vertex));
    }
  }

  std::vector<Vertex> run() {
    std::vector<Vertex> sequence(graph_.size());
    for (std::size_t left = sequence.size(); left > 0; --left) {
      sequence[left - 1] = next();
      remove(sequence[left - 1]);
    }
    return sequence;
  }

 private:
  struct Switch {
    std::uint64_t weight = 0;
    std::uint32_t neighbours = 0;
    std::uint32_t reached_in = 0;  // the last search that came here
    std::uint32_t sought_in = 0;
    bool settled = false;
    bool removed = false;
  };
  using Key = std::tuple<std::uint64_t, bool, std::uint32_t, std::uint64_t, Vertex>;

  // Scattered ties spread the forbidden turns of a symmetric fabric, and so its load.
  Key key(Vertex vertex) const {
    const Switch& each = switches_[vertex];
    return {each.weight, graph_.hosts(vertex) == 0, each.neighbours, mix_bits(vertex), vertex};
  }

  Vertex next() {
    // One that holds the rest together is a candidate again when it loses a neighbour.
    while (!candidates_.empty() && !rest_stays_connected(std::get<4>(*candidates_.begin()))) {
      candidates_.erase(candidates_.begin());
    }
    const Vertex lightest = candidates_.empty() ? kNone : std::get<4>(*candidates_.begin());
    if (settled_.empty()) return lightest;
    const Vertex last = settled_.back();
    if (lightest != kNone &&
        (switches_[lightest].weight <= switches_[last].weight || !rest_stays_connected(last))) {
      return lightest;
    }
    settled_.pop_back();
    return last;
  }

  bool rest_stays_connected(Vertex without) {
    std::uint32_t missing = switches_[without].neighbours;
    if (missing <= 1) return true;
    switches_[without].reached_in = ++search_;
    queue_.clear();
    const auto reach = [&](Vertex vertex) {
      Switch& each = switches_[vertex];
      if (each.removed || each.reached_in == search_) return;
      each.reached_in = search_;
      missing -= each.sought_in == search_ ? 1 : 0;
      queue_.push_back(vertex);
    };
    for (const Neighbour& neighbour : graph_.neighbours(without)) {
      switches_[neighbour.vertex].sought_in = search_;
      if (queue_.empty()) reach(neighbour.vertex);
    }
    for (std::size_t done = 0; done < queue_.size() && missing > 0; ++done) {
      for (const Neighbour& neighbour : graph_.neighbours(queue_[done])) reach(neighbour.vertex);
    }
    return missing == 0;
  }

  void remove(Vertex gone) {
    candidates_.erase(key(gone));
    switches_[gone].removed = true;
    for (const Neighbour& neighbour : graph_.neighbours(gone)) {
      const Vertex vertex = neighbour.vertex;
      Switch& each = switches_[vertex];
      if (each.removed) continue;
      candidates_.erase(key(vertex));
      const std::span<const Neighbour> around = graph_.neighbours(vertex);
      const std::size_t from = std::ranges::find(around, gone, &Neighbour::vertex) - around.begin();
      for (std::size_t to = 0; to < around.size(); ++to) {
        if (!switches_[around[to].vertex].removed) each.weight -= weights_.at(vertex, from, to);
      }
      --each.neighbours;
      if (!each.settled) candidates_.insert(key(vertex));
    }
  }

  const SwitchGraph& graph_;
  const TurnWeights& weights_;
  std::vector<Vertex> settled_;
  std::vector<Switch> switches_;
  std::set<Key> candidates_;
  std::vector<Vertex> queue_;
  std::uint32_t search_ = 0;
};

}  // namespace

SwitchOrder::SwitchOrder(std::vector<Vertex> sequence)
    : sequence_(std::move(sequence)), rank_(sequence_.size()) {
  for (std::uint32_t rank = 0; rank < sequence_.size(); ++rank) rank_[sequence_[rank]] = rank;
}

std::vector<Guid> SwitchOrder::guids(const SwitchGraph& graph) const {
  std::vector<Guid> guids;
  guids.reserve(sequence_.size());
  for (const Vertex vertex : sequence_) guids.push_back(graph.guid(vertex));
  return guids;
}

std::size_t ways_up(const SwitchGraph& graph, const SwitchOrder& order, Vertex vertex) {
  return std::ranges::count_if(graph.neighbours(vertex), [&](const Neighbour& neighbour) {
    return order.goes_down(neighbour.vertex, vertex);
  });
}

std::vector<Vertex> vertices_of(const SwitchGraph& graph, std::span<const Guid> switches) {
  std::vector<Vertex> vertices;
  for (const Guid guid : switches) {
    if (const Vertex vertex = graph.find(guid); vertex != kNone) vertices.push_back(vertex);
  }
  return vertices;
}

SwitchOrder choose_order(const SwitchGraph& graph, const TurnWeights& weights,
                         std::span<const Vertex> settled) {
  return connected_order(graph, Elimination(graph, weights, settled).run());
}

bool reverse_a_cable_of(const SwitchGraph& graph, Vertex orphan, SwitchOrder& order) {
  std::vector<bool> below(graph.size());
  below[orphan] = true;
  for (const Vertex vertex : order.sequence()) {
    if (!below[vertex]) continue;
    for (const Neighbour& next : graph.neighbours(vertex)) {
      if (order.goes_down(vertex, next.vertex)) below[next.vertex] = true;
    }
  }
  const auto can_adopt = [&](const Neighbour& candidate) {
    bool has_way_up = false;
    for (const Neighbour& next : graph.neighbours(candidate.vertex)) {
      if (next.vertex == orphan || order.goes_down(candidate.vertex, next.vertex)) continue;
      if (below[next.vertex]) return false;
      has_way_up = true;
    }
    return has_way_up;
  };
  const auto parent = std::ranges::find_if(graph.neighbours(orphan), can_adopt);
  if (parent == graph.neighbours(orphan).end()) return false;
  below[parent->vertex] = false;
  std::vector<Vertex> sequence(order.sequence().begin(), order.sequence().end());
  std::ranges::sort(sequence, {}, [&](Vertex vertex) {
    return std::pair<bool, std::uint32_t>(below[vertex], order.rank(vertex));
  });
  order = SwitchOrder(std::move(sequence));
  return true;
}

SwitchOrder connected_order(const SwitchGraph& graph, std::span<const Vertex> wanted) {
  SwitchOrder wish({wanted.begin(), wanted.end()});
  for (const Vertex vertex : wanted | std::views::reverse) {
    if (ways_up(graph, wish, vertex) == 0) reverse_a_cable_of(graph, vertex, wish);
  }

  // Any switch that still has no way up waits until it has one.
  std::vector<Vertex> sequence;
  std::vector<bool> offered(graph.size());
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
  const auto offer = [&](Vertex vertex) {
    if (!offered[vertex]) ready.push(wish.rank(vertex));
    offered[vertex] = true;
  };
  for (const Vertex root : wish.sequence()) {
    offer(root);
    while (!ready.empty()) {
      sequence.push_back(wish.sequence()[ready.top()]);
      ready.pop();
      for (const Neighbour& neighbour : graph.neighbours(sequence.back())) offer(neighbour.vertex);
    }
  }
  return SwitchOrder(std::move(sequence));
}

std::uint64_t forbidden_weight(const SwitchGraph& graph, const TurnWeights& weights,
                               const SwitchOrder& order) {
  std::uint64_t sum = 0;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    const std::span<const Neighbour> around = graph.neighbours(vertex);
    for (std::size_t from = 0; from < around.size(); ++from) {
      if (order.goes_down(vertex, around[from].vertex)) continue;
      for (std::size_t to = 0; to < from; ++to) {
        if (!order.goes_down(vertex, around[to].vertex)) sum += weights.at(vertex, from, to);
      }
    }
  }
  return sum;
}

}  // namespace weft::routing
