#include "weft/policy/lanes.hpp"

#include <algorithm>

namespace weft::policy {
namespace {

constexpr std::size_t kPerBlock = wire::VlArbitrationTable::kEntries;

std::uint8_t fold_lane(std::uint8_t lane, const wire::PortInfo& port) {
  const auto in_use =
      std::clamp(port.operational_vls(), wire::DataLanes::one, wire::DataLanes::fifteen);
  const unsigned mask = (1U << (static_cast<unsigned>(in_use) - 1)) - 1;
  return lane == kDropLane ? lane : lane & mask;
}

constexpr std::size_t first_entry(unsigned block) { return block % 2 == 0 ? kPerBlock : 0; }

}  // namespace

Lanes equal_lanes(const wire::PortInfo& port) {
  constexpr std::uint8_t kLargestPacket = 64;
  Lanes lanes{.lane_of_sl = {}, .high = {}, .low = {}};
  for (unsigned lane = 0; lane < wire::count_of_lanes(port.operational_vls()); ++lane) {
    lanes.low.push_back({static_cast<std::uint8_t>(lane), kLargestPacket});
  }
  return lanes;
}

wire::SlToVlTable sl_to_vl_table(const Lanes& lanes, const wire::PortInfo& port) {
  wire::SlToVlTable table;
  for (std::size_t sl = 0; sl < lanes.lane_of_sl.size(); ++sl) {
    table.set_entry(sl, fold_lane(lanes.lane_of_sl[sl], port));
  }
  return table;
}

std::size_t arbitration_entries(const wire::PortInfo& port, unsigned block) {
  if (port.vl_cap() <= wire::DataLanes::one) return 0;
  const std::size_t all =
      block <= 2 ? port.vl_arbitration_low_cap() : port.vl_arbitration_high_cap();
  return std::min(all - std::min(all, first_entry(block)), kPerBlock);
}

wire::VlArbitrationTable arbitration_block(const Lanes& lanes, const wire::PortInfo& port,
                                           unsigned block) {
  const std::vector<ArbitrationEntry>& entries = block <= 2 ? lanes.low : lanes.high;
  const std::size_t first = first_entry(block);
  const std::size_t end = std::min(entries.size(), first + arbitration_entries(port, block));
  wire::VlArbitrationTable table;
  for (std::size_t i = first; i < end; ++i) {
    table.set_entry(i - first, fold_lane(entries[i].lane, port) << 8U | entries[i].weight);
  }
  return table;
}

}  // namespace weft::policy
