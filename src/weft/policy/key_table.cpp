#include "weft/policy/key_table.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace weft::policy {
namespace {

/// Leaves in place the keys that stay, if need be with the other membership.
void keep_indexes(std::span<const PKey> present, std::span<const PKey> keys,
                  std::vector<PKey>& wanted) {
  for (const unsigned flip : {0U, unsigned{kFullMemberBit}}) {
    for (std::size_t i = 0; i < present.size(); ++i) {
      const PKey key(present[i].value ^ flip);
      if (wanted[i] || !partition_of(key) || std::ranges::count(keys, key) == 0) continue;
      if (std::ranges::count(wanted, key) == 0) wanted[i] = key;
    }
  }
}

void add_missing_keys(std::span<const PKey> present, std::span<const PKey> keys,
                      std::vector<PKey>& wanted) {
  std::size_t end_of_used = present.size();
  while (end_of_used > 1 && !partition_of(present[end_of_used - 1])) --end_of_used;
  std::vector<std::size_t> free_indexes;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::size_t index = (end_of_used + i) % wanted.size();
    if (!wanted[index]) free_indexes.push_back(index);
  }

  // Of a partition's two keys, OpenSM places the limited one first.
  std::vector<PKey> in_order(keys.begin(), keys.end());
  for (std::size_t i = 1; i < in_order.size(); ++i) {
    if (in_order[i] == partition_of(in_order[i - 1])) std::swap(in_order[i], in_order[i - 1]);
  }
  auto next = free_indexes.begin();
  const auto is_default = [](PKey key) { return partition_of(key) == kDefaultPartition; };
  for (const PKey key : in_order) {
    if (std::ranges::count(wanted, key) != 0) continue;
    if (next != free_indexes.end()) {
      wanted[*next++] = key;
    } else if (is_default(key) && std::ranges::none_of(wanted, is_default)) {
      wanted.back() = key;  // without it the port cannot reach the subnet administrator
    }
  }
}

}  // namespace

void KeyTableChange::hold_back(const std::set<PKey>& partitions) {
  const auto is_held = [&](PKey key) {
    return partitions.contains(partition_of(key)) && !allows(narrowed, key);
  };
  for (PKey& key : wanted) {
    if (is_held(key)) key = is_held(partition_of(key)) ? PKey() : partition_of(key);
  }
}

bool allows(std::span<const PKey> keys, PKey key) {
  return std::ranges::any_of(keys,
                             [&](PKey own) { return own == key || own == as_full_member(key); });
}

bool is_open_table(std::span<const PKey> keys) {
  return allows(keys, as_full_member(kDefaultPartition)) && std::ranges::all_of(keys, [](PKey key) {
           return !partition_of(key) || partition_of(key) == kDefaultPartition;
         });
}

KeyTableChange change_key_table(std::span<const PKey> present, std::span<const PKey> keys,
                                PKey first, std::size_t capacity) {
  assert(capacity > 0);
  present = present.first(std::min(present.size(), capacity));
  KeyTableChange change{std::vector<PKey>(capacity), std::vector<PKey>(capacity)};
  for (std::size_t i = 0; i < present.size(); ++i) {
    if (allows(keys, present[i])) {
      change.narrowed[i] = present[i];
    } else if (allows(keys, partition_of(present[i]))) {
      change.narrowed[i] = partition_of(present[i]);
    }
  }
  keep_indexes(present, keys, change.wanted);
  if (first) {
    std::ranges::replace(change.wanted, first, PKey());
    change.wanted[0] = first;
  }
  add_missing_keys(present, keys, change.wanted);
  return change;
}

}  // namespace weft::policy
