#include "weft/routing/lanes/move.hpp"

#include <algorithm>

#include "weft/routing/lanes/route_waits.hpp"

namespace weft::routing {
namespace {

struct EntryWrite {
  std::uint32_t step;
  SwitchIndex index;
  Lid lid;
  PortNumber port;

  friend auto operator<=>(const EntryWrite&, const EntryWrite&) = default;
};

void add_steps(std::vector<EntryWrite> writes, ForwardingTables& tables, WriteSchedule& schedule) {
  std::ranges::sort(writes);
  std::uint32_t step = kNone;
  for (const EntryWrite& write : writes) {
    if (std::exchange(step, write.step) != write.step) schedule.steps.emplace_back();
    std::vector<BlockWrite>& blocks = schedule.steps.back();
    const std::uint32_t block = write.lid.value / ForwardingTables::kBlockSize;
    if (blocks.empty() || blocks.back().switch_index != write.index || blocks.back().block != block)
      blocks.push_back({write.index, block});
    tables.mutable_row(write.index)[write.lid.value] = write.port;
    std::ranges::copy(tables.block(write.index, block), blocks.back().ports.begin());
  }
}

/// Lists the writes for one LID that fit. Returns whether all do.
bool move_lid(const SwitchGraph& graph, const ForwardingTables& tables,
              const ForwardingTables& wanted, Lid lid, RouteWaits& waits,
              std::vector<EntryWrite>& writes) {
  struct Steps {
    std::uint32_t rid_of_old = 0;  // from this step on, the new route from here meets no old entry
    std::uint32_t complete = 0;    // from this one on, it arrives
  };
  const Exits old = read_exits(graph, tables, lid);
  const Exits exits = read_exits(graph, wanted, lid);
  std::vector<std::optional<Steps>> moved(graph.size());
  std::vector<RouteWaits::Hops> held;
  for (const Vertex vertex : from_ends_outwards(graph, exits)) {
    const LinkIndex link = exits[vertex];
    std::optional<Steps> steps = link == kNone ? Steps() : moved[graph.link(link).far];
    if (!steps || (link == kNone ? old[vertex] != kNone
                                 : !waits.hold_move(old, waits.hops(link, exits), held)))
      continue;
    const SwitchIndex index = graph.switch_index(vertex);
    if (const PortNumber port = wanted.output_port(index, lid);
        port != tables.output_port(index, lid)) {
      const bool has_old_exit = old[vertex] != kNone;
      const std::uint32_t step = has_old_exit ? steps->complete : steps->rid_of_old;
      writes.push_back({step, index, lid, port});
      steps->complete = std::max(steps->complete, step + 1);
      if (has_old_exit) steps->rid_of_old = step + 1;
    }
    moved[vertex] = steps;
  }
  return std::ranges::count(moved, false, &std::optional<Steps>::has_value) == 0;
}

}  // namespace

bool move_on_lanes(const HostTraffic& traffic, const fabric::LaneMap& lanes,
                   std::span<const LinkIndex> multicast_links, const ForwardingTables& wanted,
                   ForwardingTables& tables, WriteSchedule& schedule) {
  const SwitchGraph& graph = traffic.graph();
  const std::size_t lid_count = tables.block_count() * ForwardingTables::kBlockSize;
  RouteWaits waits(graph, lanes);
  bool is_safe = waits.hold_routes_within(multicast_links);
  std::vector<EntryWrite> pauses;
  std::vector<Lid> lids;
  for (std::size_t value = 0; is_safe && value < lid_count; ++value) {
    const Lid lid(value);
    Exits old = read_exits(graph, tables, lid);
    std::vector<bool> in_use;
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      const SwitchIndex index = graph.switch_index(vertex);
      const PortNumber port = tables.output_port(index, lid);
      if (port == wanted.output_port(index, lid)) continue;
      if (in_use.empty()) in_use = traffic.switches_passed(tables, wanted, lid);
      if (port == fabric::kNoRoute || in_use[vertex]) continue;
      pauses.push_back({0, index, lid, fabric::kNoRoute});
      old[vertex] = kNone;
    }
    if (!in_use.empty()) lids.push_back(lid);
    is_safe = waits.hold_all(old);
  }
  if (!is_safe) return false;
  if (schedule.steps.empty()) schedule.starts_with_pause = !pauses.empty();
  schedule.paused_idle_entries += pauses.size();
  add_steps(std::move(pauses), tables, schedule);

  // Routes to switches can afford to wait for a later round.
  std::ranges::stable_partition(lids, [&](Lid lid) {
    return is_unicast(lid) && graph.destination(lid) != nullptr && graph.destination(lid)->is_host;
  });
  std::vector<EntryWrite> writes;
  bool is_done = true;
  for (const Lid lid : lids) is_done &= move_lid(graph, tables, wanted, lid, waits, writes);
  const bool has_moved = !writes.empty();
  add_steps(std::move(writes), tables, schedule);
  return has_moved && !is_done;
}

}  // namespace weft::routing
