#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "weft/routing/router.hpp"

namespace weft::routing {

struct BlockWrite {
  fabric::SwitchIndex switch_index = 0;
  std::uint32_t block = 0;
  std::array<PortNumber, fabric::ForwardingTables::kBlockSize> ports{};

  friend bool operator==(const BlockWrite&, const BlockWrite&) = default;
};

struct WriteSchedule {
  /// The writes of one step may land in any order, but all before any of the next step. No step is
  /// empty, and none names a block twice.
  std::vector<std::vector<BlockWrite>> steps;

  /// Entries that the first step sets to kNoRoute, because they could form a loop with the new
  /// ones. Their packets are dropped until a later step gives them their new route.
  std::size_t paused_entries = 0;

  std::size_t write_count() const;
};

/// The writes that turn `present` into `wanted.tables`. If `present` holds no forwarding loop and
/// no credit loop, then neither does any state on the way. Unless entries are paused, a route that
/// arrives before and after also arrives all along.
///
/// `present` is for the switches of `topology` (see carry_over) and may hold anything. If it has
/// more blocks than are wanted, those are cleared.
WriteSchedule schedule_writes(const fabric::Topology& topology,
                              const fabric::ForwardingTables& present, const Routes& wanted);

}  // namespace weft::routing
