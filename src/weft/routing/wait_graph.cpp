#include "weft/routing/wait_graph.hpp"

#include <algorithm>

namespace weft::routing {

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
  ++search_;
  if (!gather_later(wait)) {
    refused_[wait.first].push_back(wait.second);
    return false;
  }
  gather_earlier(wait);
  const auto rank_of = [&](Buffer buffer) { return places_[buffer].rank; };
  std::ranges::sort(moved_, {}, rank_of);
  std::ranges::sort(later_, {}, rank_of);
  ranks_.clear();
  const auto earlier = std::ssize(moved_);
  moved_.insert(moved_.end(), later_.begin(), later_.end());
  std::ranges::transform(moved_, std::back_inserter(ranks_), rank_of);
  std::ranges::inplace_merge(ranks_, ranks_.begin() + earlier);
  for (std::size_t nth = 0; nth < moved_.size(); ++nth) places_[moved_[nth]].rank = ranks_[nth];
  return true;
}

/// False if the first buffer is among those that follow from the second.
bool WaitGraph::gather_later(Wait wait) {
  const std::uint32_t limit = places_[wait.first].rank;
  later_.assign(1, wait.second);
  for (std::size_t done = 0; done < later_.size(); ++done) {
    steps_ += waits_for_[later_[done]].size();
    for (const Use use : waits_for_[later_[done]]) {
      if (use.second == wait.first) return false;
      Place& place = places_[use.second];
      if (place.rank > limit || place.seen_in == search_) continue;
      place.seen_in = search_;
      later_.push_back(use.second);
    }
  }
  return true;
}

void WaitGraph::gather_earlier(Wait wait) {
  const std::uint32_t limit = places_[wait.second].rank;
  moved_.assign(1, wait.first);
  for (std::size_t done = 0; done < moved_.size(); ++done) {
    steps_ += awaited_by_[moved_[done]].size();
    for (const Buffer buffer : awaited_by_[moved_[done]]) {
      Place& place = places_[buffer];
      if (place.rank < limit || place.seen_in == search_) continue;
      place.seen_in = search_;
      moved_.push_back(buffer);
    }
  }
}

}  // namespace weft::routing
