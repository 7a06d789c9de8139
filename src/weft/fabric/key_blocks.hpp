#pragma once

// A P_Key table as a manager keeps it, and the blocks in which it is sent. `first` is the index at
// which a block starts.

#include <span>
#include <vector>

#include "weft/wire/tables.hpp"

namespace weft::fabric {

/// Real tables hold 128 keys or fewer. A device must not cost 2,048 reads by claiming more.
inline constexpr std::size_t kLargestKeyTable = 1024;

wire::PKeyTable key_block(std::span<const PKey> table, std::size_t first);

/// Replaces one block. The table is left without free entries at its end, but not empty.
void note_key_block(std::vector<PKey>& table, std::size_t first, const wire::PKeyTable& block,
                    std::size_t capacity);

}  // namespace weft::fabric
