#include "weft/routing/lanes/wait_graph.hpp"

#include <algorithm>
#include <functional>
#include <initializer_list>

namespace weft::routing {
namespace {

constexpr std::int64_t kHighestRank = std::int64_t{1} << 61U;

}  // namespace

WaitGraph::WaitGraph(std::size_t buffers)
    : places_(buffers),
      forwards_{1, std::vector<std::vector<Buffer>>(buffers)},
      backwards_{-1, forwards_.next} {
  spread_ranks();
}

bool WaitGraph::add(Wait wait) {
  while (places_[wait.first].rank >= places_[wait.second].rank) {
    if (!put_in_order(wait)) return false;
  }
  forwards_.next[wait.first].push_back(wait.second);
  backwards_.next[wait.second].push_back(wait.first);
  return true;
}

void WaitGraph::remove(Wait wait) {
  std::erase(forwards_.next[wait.first], wait.second);
  std::erase(backwards_.next[wait.second], wait.first);
}

/// False if the other half of the search has been there, which shows a cycle.
bool WaitGraph::reach(Search& search, Buffer buffer) {
  ++steps_;
  Place& place = places_[buffer];
  if (place.seen_in >= forwards_.mark) return place.seen_in == search.mark;
  place.seen_in = search.mark;
  search.front.emplace_back(place.rank * search.sign, buffer);
  std::ranges::push_heap(search.front, std::greater{}, &Ranked::first);
  return true;
}

bool WaitGraph::advance(Search& search) {
  std::ranges::pop_heap(search.front, std::greater{}, &Ranked::first);
  search.passed.push_back(search.front.back());
  search.front.pop_back();
  return std::ranges::all_of(search.next[search.passed.back().second],
                             [&](Buffer buffer) { return reach(search, buffer); });
}

/// False for a cycle, or at the limit. If the ranks are too close to make room, it only spreads
/// them.
bool WaitGraph::put_in_order(Wait wait) {
  forwards_.mark = backwards_.mark + 1;
  backwards_.mark += 2;
  for (Search* search : {&forwards_, &backwards_}) {
    search->front.assign(1, {kHighestRank, 0});
    search->passed.clear();
  }
  reach(forwards_, wait.second);
  reach(backwards_, wait.first);
  const auto next_rank = [](const Search& search) { return search.front[0].first * search.sign; };
  while (next_rank(forwards_) <= next_rank(backwards_)) {
    if (forwards_.passed.size() > search_limit_ || !advance(forwards_) || !advance(backwards_))
      return false;
  }
  // All that was passed moves between the fronts: first what leads to the wait, then what follows.
  Rank rank = std::max(next_rank(backwards_), forwards_.passed.back().first);
  const Rank end = std::min(next_rank(forwards_), -backwards_.passed.back().first);
  const Rank gap = (end - rank) / (2 * std::ssize(forwards_.passed) + 1);
  if (gap == 0) {
    spread_ranks();
    return true;
  }
  std::ranges::reverse(backwards_.passed);
  for (const Search* search : {&backwards_, &forwards_}) {
    for (const Ranked& each : search->passed) places_[each.second].rank = rank += gap;
  }
  return true;
}

void WaitGraph::spread_ranks() {
  std::vector<Ranked> all;
  all.reserve(places_.size());
  for (const Place& place : places_) all.emplace_back(place.rank, all.size());
  std::ranges::sort(all);
  steps_ += all.size();
  const Rank gap = kHighestRank / (std::ssize(all) + 1);
  Rank rank = 0;
  for (const Ranked& each : all) places_[each.second].rank = rank += gap;
}

}  // namespace weft::routing
