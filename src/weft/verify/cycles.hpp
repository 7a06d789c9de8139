#pragma once

// Searches in a directed graph of `size` nodes. `successors(node)` returns a function that hands
// out that node's successors one by one, and then kNone.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weft/fabric/topology.hpp"

namespace weft::verify {

/// Empty if there is none.
std::vector<std::uint32_t> any_cycle(std::size_t size, const auto& successors) {
  enum class Mark : std::uint8_t { unseen, on_path, cleared };
  std::vector<Mark> marks(size, Mark::unseen);
  std::vector<std::uint32_t> path;
  std::vector<decltype(successors(0))> untried;  // for each node of the path
  const auto enter = [&](std::uint32_t node) {
    marks[node] = Mark::on_path;
    path.push_back(node);
    untried.push_back(successors(node));
  };
  for (std::uint32_t root = 0; root < size; ++root) {
    if (marks[root] == Mark::unseen) enter(root);
    while (!path.empty()) {
      std::uint32_t next = untried.back()();
      while (next != fabric::kNone && marks[next] == Mark::cleared) next = untried.back()();
      if (next == fabric::kNone) {
        marks[path.back()] = Mark::cleared;
        path.pop_back();
        untried.pop_back();
      } else if (marks[next] == Mark::unseen) {
        enter(next);
      } else {
        return {std::ranges::find(path, next), path.end()};
      }
    }
  }
  return {};
}

/// It begins with `start`, which must be on a cycle.
std::vector<std::uint32_t> shortest_cycle_through(std::uint32_t start, std::size_t size,
                                                  const auto& successors) {
  std::vector<std::uint32_t> came_from(size, fabric::kNone);
  std::vector<std::uint32_t> queue{start};
  for (std::size_t i = 0; came_from[start] == fabric::kNone; ++i) {
    auto untried = successors(queue.at(i));
    for (std::uint32_t next = untried(); next != fabric::kNone; next = untried()) {
      if (came_from[next] != fabric::kNone) continue;
      came_from[next] = queue[i];
      queue.push_back(next);
    }
  }
  std::vector<std::uint32_t> cycle;
  for (std::uint32_t at = came_from[start]; at != start; at = came_from[at]) cycle.push_back(at);
  cycle.push_back(start);
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace weft::verify
