#include "weft/routing/write_schedule.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "weft/base/parallel.hpp"
#include "weft/routing/switch_graph.hpp"
#include "weft/routing/switch_order.hpp"

namespace weft::routing {
namespace {

constexpr std::size_t kBlockSize = fabric::ForwardingTables::kBlockSize;
using Block = std::array<PortNumber, kBlockSize>;

/// Step 0 pauses entries, and the others write new ones.
using Step = std::uint16_t;
constexpr Step kPauseStep = 0;
constexpr Step kFirstWriteStep = 1;

Block block_of(const fabric::ForwardingTables& tables, fabric::SwitchIndex index,
               std::size_t block) {
  Block ports;
  ports.fill(fabric::kNoRoute);
  if (block < tables.block_count())
    std::memcpy(ports.data(), tables.block(index, block).data(), kBlockSize);
  return ports;
}

/// Schedules one block of all switches, LID by LID.
///
/// Every loop has a turn from down to up. The entries that make such a turn in the present tables
/// are paused. After that, no entry is written while it could make one with an old entry.
class BlockScheduler {
 public:
  BlockScheduler(const fabric::Topology& topology, const SwitchGraph& graph,
                 const SwitchOrder& order, const fabric::ForwardingTables& present,
                 const Routes& wanted)
      : topology_(topology),
        graph_(graph),
        order_(order),
        present_(present),
        wanted_(wanted),
        rows_(graph.size()),
        entries_(graph.size()) {}

  /// `changed` are the switches whose block differs.
  WriteSchedule schedule(std::size_t block, std::span<const Vertex> changed) {
    // Entries that led to no switch can be written at once: the old routes are part of the new.
    std::uint64_t delicate_lids = 0;
    for (const Vertex vertex : changed) {
      const Row& row = fetch(vertex, block);
      for (std::size_t lid = 0; lid < kBlockSize; ++lid) {
        const PortNumber port = row.before[lid];
        if (!row.changes(lid) || port == fabric::kNoRoute) continue;
        if (next(vertex, port) != kNone || leads_to_itself(vertex, port)) {
          delicate_lids |= std::uint64_t{1} << lid;
        }
      }
    }
    for (Vertex vertex = 0; delicate_lids != 0 && vertex < graph_.size(); ++vertex)
      fetch(vertex, block);
    WriteSchedule result;
    for (std::size_t lid = 0; lid < kBlockSize; ++lid) {
      if ((delicate_lids >> lid) % 2 == 0) continue;
      read(lid);
      result.paused_entries += pause(lid);
      order_writes(lid);
    }
    for (const Vertex vertex : changed) add_writes(vertex, block, result);
    return result;
  }

 private:
  struct Row {
    Block before;
    Block after;
    std::uint64_t paused;
    std::array<Step, kBlockSize> step;  // for the entries that change

    bool changes(std::size_t lid) const { return before[lid] != after[lid]; }
  };

  /// One switch, for the LID at hand.
  struct Entry {
    Vertex old_next;  // kNone unless the entry leads to another switch
    Vertex new_next;
    bool changes;
    Step unentered_from;  // from this step on, no old entry leads here going down
    Step settled_from;    // from this step on, the whole new route from here is written
  };

  const Row& fetch(Vertex vertex, std::size_t block) {
    Row& row = rows_[vertex];
    row.before = block_of(present_, graph_.switch_index(vertex), block);
    row.after = block_of(wanted_.tables, graph_.switch_index(vertex), block);
    row.paused = 0;
    row.step.fill(kFirstWriteStep);
    return row;
  }

  Vertex next(Vertex vertex, PortNumber port) const {
    const LinkIndex link = graph_.link_at(vertex, port);
    return link == kNone ? kNone : graph_.link(link).far;
  }
  bool goes_down(Vertex from, Vertex to) const { return to != kNone && order_.goes_down(from, to); }
  bool goes_up(Vertex from, Vertex to) const { return to != kNone && order_.goes_down(to, from); }

  bool leads_to_itself(Vertex vertex, PortNumber port) const {
    const fabric::NodeIndex node = topology_.switches()[graph_.switch_index(vertex)];
    return port <= topology_.node(node).port_count &&
           topology_.port({node, port}).peer.node == node;
  }

  void read(std::size_t lid) {
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      const Row& row = rows_[vertex];
      const Vertex old_next = next(vertex, row.before[lid]);
      const bool changes = row.changes(lid);
      entries_[vertex] = {old_next, changes ? next(vertex, row.after[lid]) : old_next, changes,
                          kFirstWriteStep, kFirstWriteStep};
    }
  }

  std::size_t pause(std::size_t lid) {
    std::size_t paused = 0;
    const auto pause_at = [&](Vertex vertex) {
      rows_[vertex].paused |= std::uint64_t{1} << lid;
      entries_[vertex].old_next = kNone;
      // An entry that is only being removed has no route to wait for.
      if (rows_[vertex].after[lid] != fabric::kNoRoute) ++paused;
    };
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      const Entry& entry = entries_[vertex];
      const Vertex far = entry.old_next;
      if (far == kNone) {
        if (entry.changes && leads_to_itself(vertex, rows_[vertex].before[lid])) pause_at(vertex);
      } else if (!wanted_.follows_order) {
        // With no order to go by, only parts of the old tables and parts of the new are safe.
        if (entry.changes) pause_at(vertex);
      } else if (goes_down(vertex, far) && goes_up(far, entries_[far].old_next)) {
        if (entry.changes || entries_[far].changes) pause_at(entry.changes ? vertex : far);
      }
    }
    return paused;
  }

  // The new routes are walked from their ends: first the hops that go down, then those that go up.
  void order_writes(std::size_t lid) {
    const auto place = [&](Vertex vertex, Step earliest) {
      Entry& entry = entries_[vertex];
      if (entry.new_next != kNone) entry.settled_from = entries_[entry.new_next].settled_from;
      if (!entry.changes) return;
      // Traffic is moved only onto a route that is complete.
      const Step step = std::max(earliest, entry.old_next == kNone ? earliest : entry.settled_from);
      if (wanted_.follows_order) rows_[vertex].step[lid] = step;
      entry.settled_from = std::max<Step>(entry.settled_from, step + 1);
      if (!goes_down(vertex, entry.old_next)) return;
      Step& unentered_from = entries_[entry.old_next].unentered_from;
      unentered_from = std::max<Step>(unentered_from, step + 1);
    };
    for (const Vertex vertex : order_.sequence() | std::views::reverse) {
      const Vertex far = entries_[vertex].new_next;
      if (goes_up(vertex, far)) continue;
      const bool far_still_goes_up = far != kNone && goes_up(far, entries_[far].old_next);
      place(vertex, far_still_goes_up ? entries_[far].settled_from : kFirstWriteStep);
    }
    for (const Vertex vertex : order_.sequence()) {
      if (goes_up(vertex, entries_[vertex].new_next))
        place(vertex, entries_[vertex].unentered_from);
    }
  }

  void add_writes(Vertex vertex, std::uint32_t block, WriteSchedule& result) const {
    const Row& row = rows_[vertex];
    BlockWrite write{graph_.switch_index(vertex), block, row.before};
    for (Step step = kPauseStep; write.ports != row.after; ++step) {
      const Block written = write.ports;
      for (std::size_t lid = 0; lid < kBlockSize; ++lid) {
        if (step == kPauseStep && (row.paused >> lid) % 2 != 0) write.ports[lid] = fabric::kNoRoute;
        if (row.changes(lid) && row.step[lid] == step) write.ports[lid] = row.after[lid];
      }
      if (write.ports == written) continue;
      if (result.steps.size() <= step) result.steps.resize(step + 1);
      result.steps[step].push_back(write);
    }
  }

  const fabric::Topology& topology_;
  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  const fabric::ForwardingTables& present_;
  const Routes& wanted_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;
};

}  // namespace

std::size_t WriteSchedule::write_count() const {
  std::size_t count = 0;
  for (const std::vector<BlockWrite>& step : steps) count += step.size();
  return count;
}

WriteSchedule schedule_writes(const fabric::Topology& topology,
                              const fabric::ForwardingTables& present, const Routes& wanted) {
  const SwitchGraph graph(topology);
  const SwitchOrder order(vertices_of(graph, wanted.order));
  std::vector<BlockScheduler> schedulers(worker_count(),
                                         BlockScheduler(topology, graph, order, present, wanted));
  std::vector<WriteSchedule> blocks(std::max(present.block_count(), wanted.tables.block_count()));
  std::vector<std::uint8_t> differs(graph.size() * blocks.size());
  parallel_for(graph.size(), [&](std::size_t vertex, std::size_t /*worker*/) {
    const fabric::SwitchIndex index = graph.switch_index(vertex);
    if (present.shared_row(index).shares_with(wanted.tables.shared_row(index))) return;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      const bool same = block_of(present, index, block) == block_of(wanted.tables, index, block);
      differs[vertex * blocks.size() + block] = same ? 0 : 1;
    }
  });
  parallel_for(blocks.size(), [&](std::size_t block, std::size_t worker) {
    std::vector<Vertex> changed;
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      if (differs[vertex * blocks.size() + block] != 0) changed.push_back(vertex);
    }
    blocks[block] = schedulers[worker].schedule(block, changed);
  });

  WriteSchedule result;
  for (WriteSchedule& block : blocks) {
    result.paused_entries += block.paused_entries;
    result.steps.resize(std::max(result.steps.size(), block.steps.size()));
    for (std::size_t step = 0; step < block.steps.size(); ++step) {
      result.steps[step].insert(result.steps[step].end(), block.steps[step].begin(),
                                block.steps[step].end());
    }
    block = {};
  }
  std::erase_if(result.steps, [](const std::vector<BlockWrite>& step) { return step.empty(); });
  return result;
}

}  // namespace weft::routing
