#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "weft/base/ids.hpp"

namespace weft::fabric {

/// Some of one switch's ports.
struct PortMask {
  std::array<std::uint64_t, 4> words{};

  void add(PortNumber port) { words[port / 64] |= std::uint64_t{1} << (port % 64U); }
  bool has(PortNumber port) const { return (words[port / 64] >> (port % 64U) & 1U) != 0; }
  std::vector<PortNumber> list() const;

  PortMask& operator|=(const PortMask& other) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
    return *this;
  }
  friend auto operator<=>(const PortMask&, const PortMask&) = default;
};

/// What one switch routes adaptively. A packet may take its LID's static port, or any of its group.
struct SwitchGroups {
  static constexpr std::size_t kMostGroups = 4096;

  struct Run {
    Lid first;
    Lid last;
    std::uint16_t group = 0;

    friend bool operator==(const Run&, const Run&) = default;
  };

  std::vector<PortMask> groups;
  std::vector<Run> runs;  // in order of LID; any other LID is static

  /// `run` must begin after the last one.
  void append(const Run& run);
  /// Null if that LID is static.
  const Run* find(Lid lid) const;

  friend bool operator==(const SwitchGroups&, const SwitchGroups&) = default;
};

/// By SwitchIndex.
using PortGroups = std::vector<SwitchGroups>;

}  // namespace weft::fabric
