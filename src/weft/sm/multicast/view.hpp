#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "weft/fabric/multicast_table.hpp"

namespace weft::sm {

/// What the manager knows of one switch's multicast table. Only replies change it.
struct MulticastView {
  using Block = fabric::MulticastTable::Block;

  fabric::MulticastTable acknowledged;
  /// By modifier: the bits of Sets that got no answer, and so may or may not have been applied.
  std::map<std::uint32_t, Block> unconfirmed;
  /// Later blocks lie above the switch's top. They may hold anything, and forward nothing.
  std::size_t known_blocks = 0;
  /// False until the table has been read, or is known to be empty.
  bool is_read = false;

  /// False, with no change, if the switch has no such block or position.
  bool learn(std::uint32_t modifier, const Block& masks);
  void doubt(std::uint32_t modifier, const Block& sent);

  /// Every bit that may be set.
  fabric::MulticastTable possible() const;
};

}  // namespace weft::sm
