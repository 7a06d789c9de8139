#include "weft/routing/write_schedule.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "weft/base/parallel.hpp"
#include "weft/routing/graph/host_traffic.hpp"
#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/lanes/move.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/repair/repair.hpp"

namespace weft::routing {
namespace {

constexpr std::size_t kBlockSize = ForwardingTables::kBlockSize;
using Block = std::array<PortNumber, kBlockSize>;

/// Step 0 pauses entries, and the others write new ones.
using Step = std::uint16_t;
constexpr Step kPauseStep = 0;
constexpr Step kFirstWriteStep = 1;

Block block_of(const ForwardingTables& tables, SwitchIndex index, std::size_t block) {
  Block ports;
  ports.fill(fabric::kNoRoute);
  if (block < tables.block_count())
    std::memcpy(ports.data(), tables.block(index, block).data(), kBlockSize);
  return ports;
}

/// What all blocks of one schedule share.
struct Move {
  const Topology& topology;
  const HostTraffic& traffic;
  const ScheduleHints& hints;
  const ForwardingTables& present;
  const ForwardingTables& wanted;
  SwitchOrder order;
  bool follows_order;        // whether `wanted` does
  bool keeps_order = false;  // `present` does too, so nothing is paused

  bool is_frozen(Vertex vertex) const {
    return !hints.is_frozen.empty() && hints.is_frozen[traffic.graph().switch_index(vertex)];
  }
};

/// Schedules one block of all switches, LID by LID.
///
/// Every loop has a turn from down to up. The entries that make such a turn in the present tables
/// are paused. After that, no entry is written while it could make one with an old entry.
class BlockScheduler {
 public:
  explicit BlockScheduler(const Move& move)
      : move_(move),
        graph_(move.traffic.graph()),
        order_(move.order),
        rows_(new Row[graph_.size()]),
        fetched_(graph_.size(), kNone),
        entries_(graph_.size()) {}

  /// `changed` are the switches whose block differs.
  WriteSchedule schedule(std::size_t block, std::span<const Vertex> changed) {
    // Entries that led to no switch can be written at once: the old routes are part of the new.
    block_ = block;
    std::uint64_t delicate_lids = 0;
    for (const Vertex vertex : changed) {
      const Row& row = fetch(vertex);
      for (std::size_t lid = 0; lid < kBlockSize; ++lid) {
        const PortNumber port = row.before[lid];
        if (!row.changes(lid) || port == fabric::kNoRoute) continue;
        if (graph_.switch_at(vertex, port) != kNone || leads_to_itself(vertex, port)) {
          delicate_lids |= std::uint64_t{1} << lid;
        }
      }
    }

    WriteSchedule result;
    for (std::size_t lid = 0; lid < kBlockSize; ++lid) {
      if ((delicate_lids >> lid) % 2 == 0) continue;
      if (move_.keeps_order) {
        order_writes(lid, read_around_changes(lid, changed));
        continue;
      }
      for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) read(vertex, lid);
      pause(lid, Lid(block * kBlockSize + lid), result);
      order_writes(lid, order_.sequence());
    }
    for (const Vertex vertex : changed) add_writes(vertex, block, result);
    for (Vertex vertex = 0; delicate_lids != 0 && !move_.keeps_order && vertex < graph_.size();
         ++vertex) {
      const Row& row = rows_[vertex];
      if (row.paused != 0 && row.before == row.after) add_writes(vertex, block, result);
    }
    return result;
  }

 private:
  struct Row {
    Block before;
    Block after;
    std::uint64_t paused;
    std::array<Step, kBlockSize> step;  // for the entries that change

    bool is_paused(std::size_t lid) const { return (paused >> lid) % 2 != 0; }
    bool changes(std::size_t lid) const { return before[lid] != after[lid] || is_paused(lid); }
  };

  /// One switch, for the LID at hand.
  struct Entry {
    Vertex old_next;  // kNone unless the entry leads to another switch
    Vertex new_next;
    bool changes;
    Step unentered_from;  // from this step on, no old entry leads here going down
    Step settled_from;    // from this step on, the whole new route from here is written
    bool is_listed = false;
  };

  const Row& fetch(Vertex vertex) {
    Row& row = rows_[vertex];
    if (std::exchange(fetched_[vertex], block_) == block_) return row;
    row.before = block_of(move_.present, graph_.switch_index(vertex), block_);
    row.after = block_of(move_.wanted, graph_.switch_index(vertex), block_);
    row.paused = 0;
    row.step.fill(kFirstWriteStep);
    return row;
  }

  bool goes_down(Vertex from, Vertex to) const { return to != kNone && order_.goes_down(from, to); }
  bool goes_up(Vertex from, Vertex to) const { return to != kNone && order_.goes_down(to, from); }

  bool leads_to_itself(Vertex vertex, PortNumber port) const {
    const Topology& topology = move_.topology;
    const NodeIndex node = graph_.node(vertex);
    return port <= topology.node(node).port_count && topology.port({node, port}).peer.node == node;
  }

  void read(Vertex vertex, std::size_t lid) {
    const Row& row = fetch(vertex);
    const Vertex old_next = graph_.switch_at(vertex, row.before[lid]);
    const bool changes = row.changes(lid);
    entries_[vertex] = {old_next, changes ? graph_.switch_at(vertex, row.after[lid]) : old_next,
                        changes, kFirstWriteStep, kFirstWriteStep};
  }

  /// Reads the entries that change, those that they led to, and the new routes from all these.
  /// Returns their switches, in order.
  std::vector<Vertex> read_around_changes(std::size_t lid, std::span<const Vertex> changed) {
    std::vector<Vertex> listed;
    const auto list_route_from = [&](Vertex at) {
      for (; at != kNone && !entries_[at].is_listed; at = entries_[at].new_next) {
        read(at, lid);
        entries_[at].is_listed = true;
        listed.push_back(at);
      }
    };
    for (const Vertex vertex : changed) {
      if (!rows_[vertex].changes(lid)) continue;
      list_route_from(vertex);
      list_route_from(entries_[vertex].old_next);
    }
    for (const Vertex vertex : listed) entries_[vertex].is_listed = false;
    std::ranges::sort(listed, {}, [&](Vertex vertex) { return order_.rank(vertex); });
    return listed;
  }

  void pause(std::size_t lid, Lid whole_lid, WriteSchedule& result) {
    std::vector<bool> in_use;  // found only if it is needed, which is rare
    const auto is_in_use = [&](Vertex vertex) -> bool {
      if (in_use.empty())
        in_use = move_.traffic.switches_passed(move_.present, move_.wanted, whole_lid);
      return in_use[vertex];
    };
    const std::size_t paused_before = result.paused_entries;
    const auto pause_at = [&](Vertex vertex) {
      rows_[vertex].paused |= std::uint64_t{1} << lid;
      entries_[vertex].old_next = kNone;
      entries_[vertex].changes = true;
      ++(is_in_use(vertex) ? result.paused_entries : result.paused_idle_entries);
    };
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      const Entry& entry = entries_[vertex];
      const Vertex far = entry.old_next;
      if (far == kNone) {
        if (entry.changes && leads_to_itself(vertex, rows_[vertex].before[lid])) pause_at(vertex);
      } else if (!move_.follows_order) {
        // With no order to go by, only parts of the old tables and parts of the new are safe.
        if (entry.changes) pause_at(vertex);
      } else if (entry.changes && move_.is_frozen(far) && entries_[far].old_next != kNone &&
                 move_.is_frozen(entries_[far].old_next)) {
        pause_at(vertex);  // a turn between two frozen switches can be ended only from here
      } else if (goes_down(vertex, far) && goes_up(far, entries_[far].old_next)) {
        if (!entry.changes && !entries_[far].changes) continue;
        // Pausing either entry ends the turn. One that no host uses costs nothing but a write.
        const bool spares_hosts = !move_.is_frozen(vertex) && !is_in_use(vertex) && is_in_use(far);
        pause_at(entry.changes || spares_hosts ? vertex : far);
      }
    }
    if (result.paused_entries != paused_before) result.paused_lids.push_back(whole_lid);
  }

  // The new routes are walked from their ends: first the hops that go down, then those that go up.
  void order_writes(std::size_t lid, std::span<const Vertex> sequence) {
    const auto place = [&](Vertex vertex, Step earliest) {
      Entry& entry = entries_[vertex];
      if (entry.new_next != kNone) entry.settled_from = entries_[entry.new_next].settled_from;
      if (!entry.changes) return;
      // Traffic is moved only onto a route that is complete.
      const Step step = std::max(earliest, entry.old_next == kNone ? earliest : entry.settled_from);
      if (move_.follows_order) rows_[vertex].step[lid] = step;
      entry.settled_from = std::max<Step>(entry.settled_from, step + 1);
      if (!goes_down(vertex, entry.old_next)) return;
      Step& unentered_from = entries_[entry.old_next].unentered_from;
      unentered_from = std::max<Step>(unentered_from, step + 1);
    };
    for (const Vertex vertex : sequence | std::views::reverse) {
      const Vertex far = entries_[vertex].new_next;
      if (goes_up(vertex, far)) continue;
      const bool far_still_goes_up = far != kNone && goes_up(far, entries_[far].old_next);
      place(vertex, far_still_goes_up ? entries_[far].settled_from : kFirstWriteStep);
    }
    for (const Vertex vertex : sequence) {
      if (goes_up(vertex, entries_[vertex].new_next))
        place(vertex, entries_[vertex].unentered_from);
    }
  }

  void add_writes(Vertex vertex, std::uint32_t block, WriteSchedule& result) const {
    const Row& row = rows_[vertex];
    BlockWrite write{graph_.switch_index(vertex), block, row.before};
    for (Step step = kPauseStep; step == kPauseStep || write.ports != row.after; ++step) {
      const Block written = write.ports;
      for (std::size_t lid = 0; lid < kBlockSize; ++lid) {
        if (step == kPauseStep && row.is_paused(lid)) write.ports[lid] = fabric::kNoRoute;
        if (row.changes(lid) && row.step[lid] == step) write.ports[lid] = row.after[lid];
      }
      if (write.ports == written) continue;
      if (result.steps.size() <= step) result.steps.resize(step + 1);
      result.steps[step].push_back(write);
    }
  }

  const Move& move_;
  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  std::uint32_t block_ = 0;
  std::unique_ptr<Row[]> rows_;         // uninitialised, so that those never fetched take no memory
  std::vector<std::uint32_t> fetched_;  // the block that each row holds
  std::vector<Entry> entries_;
};

void add_pauses(WriteSchedule& to, const WriteSchedule& part) {
  to.paused_entries += part.paused_entries;
  to.paused_idle_entries += part.paused_idle_entries;
  to.paused_lids.insert(to.paused_lids.end(), part.paused_lids.begin(), part.paused_lids.end());
}

WriteSchedule joined(WriteSchedule first, const WriteSchedule& second) {
  if (first.steps.empty()) return second;
  add_pauses(first, second);
  first.steps.insert(first.steps.end(), second.steps.begin(), second.steps.end());
  return first;
}

WriteSchedule schedule_move(const Move& move) {
  const SwitchGraph& graph = move.traffic.graph();
  const ForwardingTables& present = move.present;
  const ForwardingTables& wanted = move.wanted;
  std::vector<WriteSchedule> blocks(std::max(present.block_count(), wanted.block_count()));
  std::vector<std::vector<Vertex>> changed(blocks.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    const SwitchIndex index = graph.switch_index(vertex);
    for (const std::uint32_t block : wanted.row(index).blocks_unlike(present.row(index)))
      changed[block].push_back(vertex);
    for (std::size_t block = std::min(present.block_count(), wanted.block_count());
         block < blocks.size(); ++block) {
      if (block_of(present, index, block) != block_of(wanted, index, block))
        changed[block].push_back(vertex);
    }
  }
  std::vector<std::optional<BlockScheduler>> schedulers(worker_count());
  parallel_for(blocks.size(), [&](std::size_t block, std::size_t worker) {
    if (!schedulers[worker]) schedulers[worker].emplace(move);
    blocks[block] = schedulers[worker]->schedule(block, changed[block]);
  });

  WriteSchedule result;
  for (WriteSchedule& block : blocks) {
    add_pauses(result, block);
    result.steps.resize(std::max(result.steps.size(), block.steps.size()));
    for (std::size_t step = 0; step < block.steps.size(); ++step) {
      result.steps[step].insert(result.steps[step].end(), block.steps[step].begin(),
                                block.steps[step].end());
    }
    block = {};
  }
  result.starts_with_pause = result.paused_entries + result.paused_idle_entries != 0;
  std::erase_if(result.steps, [](const std::vector<BlockWrite>& step) { return step.empty(); });
  return result;
}

/// Gives the switches that hosts will use for `lid` their wanted entries in `halfway`, if the
/// present order allows that without clearing an entry that hosts use now. `cleared` loses the same
/// entries as `halfway`, and gains none.
void move_hosts_ahead(const Move& move, const SwitchOrder& present_order, Lid lid,
                      ForwardingTables& cleared, ForwardingTables& halfway) {
  const SwitchGraph& graph = move.traffic.graph();
  const std::vector<bool> used_now = move.traffic.switches_passed(move.present, move.wanted, lid);
  const std::vector<bool> used_then = move.traffic.switches_passed(move.wanted, move.wanted, lid);
  std::vector<PortNumber> ports(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    ports[vertex] = (used_then[vertex] ? move.wanted : move.present)
                        .output_port(graph.switch_index(vertex), lid);
  }
  const auto next = [&](Vertex vertex) { return graph.switch_at(vertex, ports[vertex]); };
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    const Vertex far = next(vertex);
    if (far == kNone || next(far) == kNone || !present_order.goes_down(vertex, far) ||
        present_order.goes_down(far, next(far))) {
      continue;
    }
    if (used_now[vertex] || used_then[vertex] || move.is_frozen(vertex)) return;
    ports[vertex] = fabric::kNoRoute;
  }
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    halfway.set_output_port(graph.switch_index(vertex), lid, ports[vertex]);
    if (ports[vertex] == fabric::kNoRoute)
      cleared.set_output_port(graph.switch_index(vertex), lid, fabric::kNoRoute);
  }
}

/// A new order may forbid routes that still work, as those over a drained cable do. If the old
/// order allows the routes that replace them, the hosts can move over before the order changes.
WriteSchedule schedule_in_two_moves(const Move& move, std::span<const Lid> lids) {
  const SwitchOrder present_order(vertices_of(move.traffic.graph(), move.hints.present_order));
  // Idle entries are cleared first: a route that the move has just mended might lead over them.
  ForwardingTables cleared = move.present;
  ForwardingTables halfway = move.present;
  for (const Lid lid : lids) move_hosts_ahead(move, present_order, lid, cleared, halfway);
  const auto schedule = [&](const ForwardingTables& from, const ForwardingTables& to,
                            const SwitchOrder& order) {
    return schedule_move({move.topology, move.traffic, move.hints, from, to, order, true});
  };
  return joined(joined(schedule(move.present, cleared, present_order),
                       schedule(cleared, halfway, present_order)),
                schedule(halfway, move.wanted, move.order));
}

/// Moves as much as it can without a pause. The waits of old routes that have gone may make room
/// for more, so it goes on in rounds. What is left in the end is paused.
WriteSchedule schedule_on_lanes(const Move& move, const fabric::LaneMap& lanes) {
  const std::vector<LinkIndex> multicast_links =
      links_at(move.topology, move.traffic.graph(), move.hints.multicast_trunks);
  ForwardingTables reached = carry_over(move.topology, move.present, move.topology,
                                        std::max(move.present.top_lid(), move.wanted.top_lid()));
  WriteSchedule result;
  while (move_on_lanes(move.traffic, lanes, multicast_links, move.wanted, reached, result)) {
  }
  WriteSchedule rest = schedule_move(
      {move.topology, move.traffic, move.hints, reached, move.wanted, move.order, false});
  return joined(std::move(result), rest);
}

}  // namespace

std::size_t WriteSchedule::write_count() const {
  std::size_t count = 0;
  for (const std::vector<BlockWrite>& step : steps) count += step.size();
  return count;
}

WriteSchedule schedule_writes(const Topology& topology, const ForwardingTables& present,
                              const Routes& wanted, const ScheduleHints& hints) {
  LastingGraph own;
  const SwitchGraph& graph = (hints.graph != nullptr ? *hints.graph : own).of(topology);
  const HostTraffic traffic(topology, graph, hints.inlets);
  const bool none_frozen = std::ranges::count(hints.is_frozen, true) == 0;
  const Move move{
      topology,
      traffic,
      hints,
      present,
      wanted.tables,
      SwitchOrder(vertices_of(graph, wanted.order)),
      wanted.follows_order,
      wanted.follows_order && std::ranges::equal(hints.present_order, wanted.order) && none_frozen};
  // Nobody knows the waits that come by an inlet, and a frozen switch cannot take its turn.
  if (!wanted.lanes.empty() && hints.knows_lanes && hints.inlets.empty() && none_frozen)
    return schedule_on_lanes(move, wanted.lanes);
  WriteSchedule direct = schedule_move(move);
  if (direct.paused_entries == 0 || !wanted.follows_order ||
      vertices_of(graph, hints.present_order).size() != graph.size()) {
    return direct;
  }
  WriteSchedule indirect = schedule_in_two_moves(move, direct.paused_lids);
  return indirect.paused_entries < direct.paused_entries ? std::move(indirect) : std::move(direct);
}

}  // namespace weft::routing
