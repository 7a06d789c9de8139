#include <algorithm>
#include <numeric>
#include <optional>

#include "weft/base/random.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/order/turn_weights.hpp"

namespace weft::routing {
namespace {

constexpr std::size_t kMostSweeps = 40;
/// The turns that all sweeps together may look at: about a fifth of a second's work.
constexpr std::size_t kAnnealingBudget = 50'000'000;
/// An order that forbids less than this share of all weight is left alone.
constexpr double kNegligibleShare = 0.01;
/// The annealed order must forbid at most this share of what the greedy one does. That one spreads
/// its forbidden turns more evenly, which is worth more than a small gain.
constexpr double kWorthwhileShare = 0.96;

/// Moves one switch after another to its best place among its neighbours, misjudging each place by
/// a random amount that shrinks to nothing.
class Annealing {
 public:
  Annealing(const SwitchGraph& graph, const TurnWeights& weights, const SwitchOrder& start)
      : graph_(graph),
        weights_(weights),
        sequence_(start.sequence().begin(), start.sequence().end()),
        position_(graph.size()) {}

  SwitchOrder run(std::size_t sweeps, std::uint64_t first_noise) {
    for (std::size_t left = sweeps; left-- > 0;) {
      for (std::size_t rank = 0; rank < sequence_.size(); ++rank) {
        position_[sequence_[rank]] = (rank + 1) * kSpacing;
      }
      for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
        move(vertex, first_noise / sweeps * left);
      }
      std::ranges::sort(sequence_, {},
                        [&](Vertex vertex) { return std::pair(position_[vertex], vertex); });
    }
    return connected_order(graph_, sequence_);
  }

 private:
  static constexpr std::uint64_t kSpacing = std::uint64_t{1} << 40U;

  void move(Vertex vertex, std::uint64_t noise) {
    const std::span<const Neighbour> around = graph_.neighbours(vertex);
    const auto position_of = [&](std::size_t nth) { return position_[around[nth].vertex]; };
    sorted_.resize(around.size());
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::sort(sorted_, {},
                      [&](std::size_t nth) { return std::pair(position_of(nth), nth); });
    if (sorted_.empty() || position_[vertex] < position_of(sorted_[0])) return;

    // Stepping past a neighbour frees turns at that neighbour, and forbids some at this switch.
    std::int64_t forbidden = 0;
    std::int64_t least = INT64_MAX;
    std::size_t best_passed = 0;
    for (std::size_t passed = 0; passed < sorted_.size(); ++passed) {
      const std::optional<std::uint64_t> freed = turns_up(around[sorted_[passed]].vertex, vertex);
      if (!freed && position_[vertex] < position_of(sorted_[passed])) break;
      forbidden -= freed.value_or(0);
      for (std::size_t earlier = 0; earlier < passed; ++earlier) {
        forbidden += weights_.at(vertex, sorted_[passed], sorted_[earlier]);
      }
      const auto judged = forbidden + static_cast<std::int64_t>(random_.below(noise + 1));
      if (judged >= least) continue;
      least = judged;
      best_passed = passed + 1;
    }
    if (best_passed == 0) return;
    const std::uint64_t after = position_of(sorted_[best_passed - 1]);
    const std::uint64_t before = best_passed < sorted_.size()
                                     ? position_of(sorted_[best_passed])
                                     : std::max(after, graph_.size() * kSpacing) + kSpacing;
    if (before > after + 1) position_[vertex] = random_.between(after + 1, before - 1);
  }

  /// The weight of the turns from `from` through a switch to its other ways up, if it has any.
  std::optional<std::uint64_t> turns_up(Vertex through, Vertex from) const {
    const std::span<const Neighbour> around = graph_.neighbours(through);
    const std::size_t entry = std::ranges::find(around, from, &Neighbour::vertex) - around.begin();
    std::optional<std::uint64_t> sum;
    for (std::size_t exit = 0; exit < around.size(); ++exit) {
      if (exit == entry || position_[around[exit].vertex] >= position_[through]) continue;
      sum = sum.value_or(0) + weights_.at(through, entry, exit);
    }
    return sum;
  }

  const SwitchGraph& graph_;
  const TurnWeights& weights_;
  std::vector<Vertex> sequence_;
  std::vector<std::uint64_t> position_;
  std::vector<std::size_t> sorted_;
  Random random_{1};
};

}  // namespace

SwitchOrder fresh_order(const SwitchGraph& graph, const TurnWeights& weights) {
  SwitchOrder greedy = choose_order(graph, weights);
  const std::uint64_t forbidden = forbidden_weight(graph, weights, greedy);
  if (forbidden == 0 || forbidden < kNegligibleShare * weights.total()) return greedy;

  std::size_t turns = 0;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    turns += graph.neighbours(vertex).size() * graph.neighbours(vertex).size();
  }
  const std::size_t sweeps = std::min(kMostSweeps, kAnnealingBudget / turns);
  SwitchOrder annealed = Annealing(graph, weights, greedy).run(sweeps, forbidden / graph.size());
  return forbidden_weight(graph, weights, annealed) <= kWorthwhileShare * forbidden ? annealed
                                                                                    : greedy;
}

}  // namespace weft::routing
