#pragma once

// P_Key tables on the wire, block by block. `first` is always the index at which a block starts.

#include <functional>
#include <span>
#include <vector>

#include "weft/discover/courier.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/wire/tables.hpp"

namespace weft::sm {

std::uint32_t key_block_modifier(const Inventory& inventory, PortRef ref, std::size_t first);
wire::PKeyTable key_block(std::span<const PKey> table, std::size_t first);

/// Replaces one block of a table as PortRecord::p_keys has it.
void note_key_block(std::vector<PKey>& table, std::size_t first, const wire::PKeyTable& block,
                    std::size_t capacity);

/// Reads one block of a table that is known, and calls `on_other_keys` if it is not as known.
void check_key_block(discover::Courier& courier, const Inventory& inventory, PortRef ref,
                     std::size_t first, mad::Task on_other_keys);

/// Reads the table of a port that answers into the inventory, whole or not at all.
void read_key_table(
    discover::Courier& courier, Inventory& inventory, PortRef ref,
    const std::function<void(const mad::Failure&)>& on_failure, const mad::Task& on_read = [] {});

}  // namespace weft::sm
