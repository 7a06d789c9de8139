#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "weft/base/ids.hpp"

namespace weft::policy {

/// The way from the P_Key table that a port has to the one that it should have. Both are as long
/// as the port's table.
struct KeyTableChange {
  /// What both allow.
  std::vector<PKey> narrowed;
  std::vector<PKey> wanted;

  /// The port is to gain nothing in these partitions.
  void hold_back(const std::set<PKey>& partitions);
};

/// A key that stays keeps its index, unless it must leave or enter index 0, which `first` gets if
/// set. New keys go after the last index in use while there is room: a queue pair names its
/// partition by index, and must not find itself in another. Keys that do not fit are left out.
KeyTableChange change_key_table(std::span<const PKey> present, std::span<const PKey> keys,
                                PKey first, std::size_t capacity);

/// Whether holding `keys` includes all that holding `key` allows.
bool allows(std::span<const PKey> keys, PKey key);

/// Whether a port with these keys is a full member of the default partition, and of no other.
bool is_open_table(std::span<const PKey> keys);

}  // namespace weft::policy
