#pragma once

// P_Key tables on the wire, block by block. `first` is always the index at which a block starts.

#include <functional>
#include <span>
#include <vector>

#include "weft/discover/courier.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/fabric/key_blocks.hpp"

namespace weft::sm {

using fabric::key_block;
using fabric::note_key_block;

std::uint32_t key_block_modifier(const Inventory& inventory, PortRef ref, std::size_t first);

/// Reads one block of a table that is known, and calls `on_other_keys` if it is not as known.
void check_key_block(discover::Courier& courier, const Inventory& inventory, PortRef ref,
                     std::size_t first, mad::Task on_other_keys);

/// Reads the table of a port that answers into the inventory, whole or not at all.
void read_key_table(
    discover::Courier& courier, Inventory& inventory, PortRef ref,
    const std::function<void(const mad::Failure&)>& on_failure, const mad::Task& on_read = [] {});

}  // namespace weft::sm
