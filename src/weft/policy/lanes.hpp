#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::policy {

/// Each has its own use of virtual lanes.
enum class PortKind : std::uint8_t { adapter, router, switch_port0, switch_external };
inline constexpr std::size_t kPortKinds = 4;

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

}  // namespace weft::policy
