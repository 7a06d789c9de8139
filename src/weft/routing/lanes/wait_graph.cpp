#include "weft/routing/lanes/wait_graph.hpp"

#include <algorithm>

namespace weft::routing {
namespace {

constexpr std::uint64_t kStepsPerSortedBuffer = 8;

}  // namespace

WaitGraph::WaitGraph(std::size_t buffers)
    : places_(buffers), waits_for_(buffers), awaited_by_(buffers), refused_(buffers) {
  for (Buffer buffer = 0; buffer < buffers; ++buffer) places_[buffer].rank = buffer;
}

bool WaitGraph::has(Wait wait) const {
  const std::vector<Use>& uses = waits_for_[wait.first];
  return std::ranges::find(uses, wait.second, &Use::second) != uses.end();
}

bool WaitGraph::hold(Wait wait) {
  std::vector<Use>& uses = waits_for_[wait.first];
  if (const auto use = std::ranges::find(uses, wait.second, &Use::second); use != uses.end()) {
    ++use->count;
    return true;
  }
  if (places_[wait.first].rank > places_[wait.second].rank && !put_in_order(wait)) return false;
  uses.push_back({wait.second, 1});
  awaited_by_[wait.second].push_back(wait.first);
  return true;
}

void WaitGraph::release(Wait wait) {
  std::vector<Use>& uses = waits_for_[wait.first];
  const auto use = std::ranges::find(uses, wait.second, &Use::second);
  if (--use->count > 0) return;
  uses.erase(use);
  std::erase(awaited_by_[wait.second], wait.first);
}

void WaitGraph::forget_refusals() {
  for (std::vector<Buffer>& refused : refused_) refused.clear();
}

// What leads to the first buffer and what follows from the second share out their ranks anew.
bool WaitGraph::put_in_order(Wait wait) {
  if (std::ranges::count(refused_[wait.first], wait.second) != 0) return false;
  if (!gather(wait)) {
    refused_[wait.first].push_back(wait.second);
    return false;
  }
  const auto rank_of = [&](Buffer buffer) { return places_[buffer].rank; };
  std::ranges::sort(moved_, {}, rank_of);
  std::ranges::sort(later_, {}, rank_of);
  ranks_.clear();
  steps_ += (moved_.size() + later_.size()) * kStepsPerSortedBuffer;
  const auto earlier = std::ssize(moved_);
  moved_.insert(moved_.end(), later_.begin(), later_.end());
  std::ranges::transform(moved_, std::back_inserter(ranks_), rank_of);
  std::ranges::inplace_merge(ranks_, ranks_.begin() + earlier);
  for (std::size_t nth = 0; nth < moved_.size(); ++nth) places_[moved_[nth]].rank = ranks_[nth];
  return true;
}

/// Lists what leads to the first buffer and what follows from the second, or returns false if the
/// two meet. Searching from both ends finds a cycle far sooner than from one.
bool WaitGraph::gather(Wait wait) {
  const std::uint32_t as_earlier = ++search_;
  const std::uint32_t as_later = ++search_;
  const std::uint32_t lowest = places_[wait.second].rank;
  const std::uint32_t highest = places_[wait.first].rank;
  bool met = false;
  const auto reach = [&](Buffer buffer, std::uint32_t mark, std::vector<Buffer>& list) {
    ++steps_;
    Place& place = places_[buffer];
    if (place.rank < lowest || place.rank > highest || place.seen_in == mark) return;
    met = met || place.seen_in >= as_earlier;
    place.seen_in = mark;
    list.push_back(buffer);
  };
  moved_.clear();
  later_.clear();
  reach(wait.first, as_earlier, moved_);
  reach(wait.second, as_later, later_);
  for (std::size_t done = 0; !met && done < std::max(moved_.size(), later_.size()); ++done) {
    if (done < moved_.size()) {
      for (const Buffer buffer : awaited_by_[moved_[done]]) reach(buffer, as_earlier, moved_);
    }
    if (done < later_.size()) {
      for (const Use use : waits_for_[later_[done]]) reach(use.second, as_later, later_);
    }
  }
  return !met;
}

}  // namespace weft::routing
