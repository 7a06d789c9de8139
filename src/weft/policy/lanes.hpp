#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "weft/wire/node_info.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/tables.hpp"

namespace weft::policy {

enum class PortKind : std::uint8_t { adapter, router, switch_port0, switch_external, virtual_port };
/// The physical kinds, each of which has its own use of virtual lanes.
inline constexpr std::size_t kPortKinds = 4;
inline constexpr std::size_t kMemberKinds = 5;

constexpr PortKind kind_of(wire::NodeType type, PortNumber port) {
  if (type == wire::NodeType::switch_node)
    return port == 0 ? PortKind::switch_port0 : PortKind::switch_external;
  return type == wire::NodeType::router ? PortKind::router : PortKind::adapter;
}

/// A packet whose service level maps to this lane is dropped.
inline constexpr std::uint8_t kDropLane = 15;

struct ArbitrationEntry {
  std::uint8_t lane = 0;
  std::uint8_t weight = 0;  // in units of 64 bytes

  friend bool operator==(ArbitrationEntry, ArbitrationEntry) = default;
};

/// How one kind of port maps service levels to lanes and shares its link between the lanes.
struct Lanes {
  std::array<std::uint8_t, 16> lane_of_sl{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 7};
  std::vector<ArbitrationEntry> high{{0, 4},  {1, 0},  {2, 0},  {3, 0},  {4, 0},
                                     {5, 0},  {6, 0},  {7, 0},  {8, 0},  {9, 0},
                                     {10, 0}, {11, 0}, {12, 0}, {13, 0}, {14, 0}};
  std::vector<ArbitrationEntry> low{{0, 0},  {1, 4},  {2, 4},  {3, 4},  {4, 4},
                                    {5, 4},  {6, 4},  {7, 4},  {8, 4},  {9, 4},
                                    {10, 4}, {11, 4}, {12, 4}, {13, 4}, {14, 4}};
  std::uint8_t high_limit = 0;

  friend bool operator==(const Lanes&, const Lanes&) = default;
};

/// Arbitration that gives each lane of the port the same share, with every SL on lane 0.
Lanes equal_lanes(const wire::PortInfo& port);

// A port with fewer lanes than the tables name has them folded onto those that it has.
wire::SlToVlTable sl_to_vl_table(const Lanes& lanes, const wire::PortInfo& port);

/// Blocks 1 and 2 are the low-priority table, 3 and 4 the high-priority one.
wire::VlArbitrationTable arbitration_block(const Lanes& lanes, const wire::PortInfo& port,
                                           unsigned block);

/// How many entries of such a block the port has.
std::size_t arbitration_entries(const wire::PortInfo& port, unsigned block);

}  // namespace weft::policy
