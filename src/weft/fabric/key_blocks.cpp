#include "weft/fabric/key_blocks.hpp"

#include <algorithm>

namespace weft::fabric {

using wire::PKeyTable;

PKeyTable key_block(std::span<const PKey> table, std::size_t first) {
  PKeyTable block;
  for (std::size_t i = first; i < std::min(table.size(), first + PKeyTable::kEntries); ++i) {
    block.set_entry(i - first, table[i]);
  }
  return block;
}

void note_key_block(std::vector<PKey>& table, std::size_t first, const PKeyTable& block,
                    std::size_t capacity) {
  for (std::size_t i = first; i < std::min(capacity, first + PKeyTable::kEntries); ++i) {
    const PKey key = block.entry(i - first);
    if (i >= table.size() && (i == 0 || partition_of(key))) table.resize(i + 1);
    if (i < table.size()) table[i] = partition_of(key) ? key : PKey();
  }
  while (table.size() > 1 && !table.back()) table.pop_back();
}

}  // namespace weft::fabric
