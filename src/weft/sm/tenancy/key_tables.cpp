#include "weft/sm/tenancy/key_tables.hpp"

#include <algorithm>

#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {
namespace {

using wire::PKeyTable;

void read_key_blocks(discover::Courier& courier, Inventory& inventory, PortRef ref,
                     const std::function<void(const mad::Failure&)>& on_failure,
                     const mad::Task& on_read, std::size_t first, std::vector<PKey> so_far) {
  courier.get<PKeyTable>(discover::agent_of(inventory, ref),
                         key_block_modifier(inventory, ref, first),
                         [&courier, &inventory, ref, on_failure, on_read, first,
                          so_far = std::move(so_far)](const auto& reply) {
                           if (!reply) return on_failure(reply.error());
                           const std::size_t capacity = key_capacity(inventory, ref);
                           std::vector<PKey> table = so_far;
                           note_key_block(table, first, *reply, capacity);
                           if (first + PKeyTable::kEntries < capacity) {
                             return read_key_blocks(courier, inventory, ref, on_failure, on_read,
                                                    first + PKeyTable::kEntries, std::move(table));
                           }
                           inventory.edit(ref).p_keys = std::move(table);
                           inventory.edit(ref).must_reread_p_keys = false;
                           on_read();
                         });
}

}  // namespace

std::uint32_t key_block_modifier(const Inventory& inventory, PortRef ref, std::size_t first) {
  return PKeyTable::modifier(inventory.nodes[ref.node].is_switch() ? ref.number : 0,
                             first / PKeyTable::kEntries);
}

void check_key_block(discover::Courier& courier, const Inventory& inventory, PortRef ref,
                     std::size_t first, mad::Task on_other_keys) {
  const std::vector<PKey>& known = inventory.port(ref).p_keys;
  if (known.empty() || !inventory.answers(ref)) return;
  courier.get<PKeyTable>(discover::agent_of(inventory, ref),
                         key_block_modifier(inventory, ref, first),
                         [&known, first, capacity = key_capacity(inventory, ref),
                          on_other_keys = std::move(on_other_keys)](const auto& reply) {
                           std::vector<PKey> now = known;
                           if (reply) note_key_block(now, first, *reply, capacity);
                           if (now != known) on_other_keys();
                         });
}

void read_key_table(discover::Courier& courier, Inventory& inventory, PortRef ref,
                    const std::function<void(const mad::Failure&)>& on_failure,
                    const mad::Task& on_read) {
  read_key_blocks(courier, inventory, ref, on_failure, on_read, 0, {});
}

}  // namespace weft::sm
