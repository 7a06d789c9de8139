#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

struct BlockWrite {
  SwitchIndex switch_index = 0;
  std::uint32_t block = 0;
  std::array<PortNumber, ForwardingTables::kBlockSize> ports{};

  friend bool operator==(const BlockWrite&, const BlockWrite&) = default;
};

struct WriteSchedule {
  /// The writes of one step may land in any order, but all before any of the next step. No step is
  /// empty, and none names a block twice.
  std::vector<std::vector<BlockWrite>> steps;

  /// Entries that a step sets to kNoRoute, because they could form a loop with the new ones, though
  /// they carry packets from a host to a host. Those are dropped until the new route is written.
  std::size_t paused_entries = 0;
  /// The LIDs of those entries.
  std::vector<Lid> paused_lids;
  /// The other paused entries, which only packets from or to a switch take, if any do.
  std::size_t paused_idle_entries = 0;
  /// Whether the first step does nothing but pause entries.
  bool starts_with_pause = false;

  std::size_t write_count() const;
};

/// What is known of the switches besides their tables.
struct ScheduleHints {
  /// By SwitchIndex, or empty: those that must not be written to.
  std::vector<bool> is_frozen;
  /// Switch ports by which unseen hosts may send.
  std::vector<PortRef> inlets;
  /// An order that every present entry is known to obey, or nothing.
  std::span<const Guid> present_order;
  /// With routes on lanes: both ends of the trunks that multicast crosses meanwhile.
  std::vector<PortRef> multicast_trunks;
  /// Whether the SL-to-VL tables are known to be the wanted ones wherever present routes pass.
  bool knows_lanes = true;
  /// Saves building the graph, if it is given.
  LastingGraph* graph = nullptr;
};

/// The writes that turn `present` into `wanted.tables`. If `present` holds no forwarding loop and
/// no credit loop, then neither does any state on the way. Unless entries are paused, a route
/// between hosts that arrives before and after also arrives all along. For routes on lanes, a
/// credit loop is one among `wanted.lanes`, which must be in the switches by then.
///
/// `present` is for the switches of `topology` (see carry_over) and may hold anything. If it has
/// more blocks than are wanted, those are cleared.
WriteSchedule schedule_writes(const Topology& topology, const ForwardingTables& present,
                              const Routes& wanted, const ScheduleHints& hints = {});

}  // namespace weft::routing
