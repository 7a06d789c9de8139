#include "weft/verify/route_tree.hpp"

#include <algorithm>

#include "weft/base/parallel.hpp"

namespace weft::verify {

using fabric::kNone;

namespace {

/// Columns of a round length would all compete for the same few places in the cache.
std::size_t odd_cache_lines(std::size_t bytes) { return ((bytes / 64 + 1) | 1U) * 64; }

}  // namespace

RouteTree::RouteTree(const SwitchGraph& graph, const ForwardingTables& tables)
    : graph_(graph),
      tables_(tables),
      columns_(ForwardingTables::kBlockSize * odd_cache_lines(graph.switch_count())),
      steps_(graph.switch_count()),
      order_(graph.switch_count()),
      path_(graph.switch_count()) {}

void RouteTree::follow(const Destination& destination, Lid lid) {
  select_column(lid);
  const std::vector<SwitchIndex>& island = graph_.islands()[graph_.island_of(destination.home)];
  for (const SwitchIndex index : island) {
    const Channel channel = graph_.channel(index, column_[index]);
    steps_[index] = {.next = graph_.far_switch(channel), .channel = channel};
  }
  ordered_ = 0;
  for (const SwitchIndex index : island) {
    if (steps_[index].end == kNone) resolve(index);
  }
  deliverer_ = column_[destination.home] == destination.port ? destination.home : kNone;
}

void RouteTree::select_column(Lid lid) {
  constexpr std::size_t kLids = ForwardingTables::kBlockSize;
  const std::size_t stride = columns_.size() / kLids;
  const std::size_t block = lid.value / kLids;
  if (std::exchange(block_, block) != block) {
    const std::size_t table_end = tables_.top_lid().value + std::size_t{1};
    const std::size_t routed = std::min(kLids, table_end - std::min(table_end, block * kLids));
    std::fill(columns_.begin() + static_cast<std::ptrdiff_t>(routed * stride), columns_.end(),
              fabric::kNoRoute);
    PortNumber* columns = columns_.data();
    for (SwitchIndex index = 0; routed > 0 && index < steps_.size(); ++index) {
      constexpr SwitchIndex kLookAhead = 16;
      if (index + kLookAhead < steps_.size()) {
        __builtin_prefetch(&tables_.block(index + kLookAhead, block).front());
        __builtin_prefetch(&tables_.block(index + kLookAhead, block).back());
      }
      const PortNumber* entries = tables_.block(index, block).data();
      for (std::size_t i = 0; i < routed; ++i) columns[i * stride + index] = entries[i];
    }
  }
  column_ = &columns_[lid.value % kLids * stride];
}

void RouteTree::resolve(SwitchIndex start) {
  constexpr SwitchIndex kOnPath = kNone - 1;
  std::size_t length = 0;
  SwitchIndex at = start;
  for (; steps_[at].end == kNone && steps_[at].next != kNone; at = steps_[at].next) {
    steps_[at].end = kOnPath;
    path_[length++] = at;
  }
  if (steps_[at].end >= kOnPath) {
    steps_[at].end = at;
    order_[ordered_++] = at;
  }
  while (length > 0) {
    const SwitchIndex index = path_[--length];
    if (index == at) continue;
    Step& step = steps_[index];
    step.end = steps_[at].end;
    step.hops = steps_[step.next].hops + 1;
    order_[ordered_++] = index;
  }
}

void for_each_destination(const SwitchGraph& graph,
                          const std::function<void(const Destination&, std::size_t worker)>& work) {
  constexpr std::size_t kRun = 256;
  const std::span<const Destination> all = graph.destinations();
  parallel_for((all.size() + kRun - 1) / kRun, [&](std::size_t run, std::size_t worker) {
    for (std::size_t i = run * kRun; i < std::min(all.size(), (run + 1) * kRun); ++i) {
      work(all[i], worker);
    }
  });
}

}  // namespace weft::verify
