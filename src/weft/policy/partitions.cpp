#include "weft/policy/partitions.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::policy {

const Partition* Partitions::find(PKey key) const {
  const auto found = std::ranges::lower_bound(partitions, partition_of(key), {}, &Partition::key);
  return found != partitions.end() && found->key == partition_of(key) ? &*found : nullptr;
}

std::string Partitions::name(PKey key) const {
  const Partition* partition = find(key);
  if (partition == nullptr || partition->name.empty()) return fmt::format("{}", partition_of(key));
  return fmt::format("\"{}\" ({})", partition->name, partition->key);
}

StandingGroup broadcast_group(PKey partition) {
  return {
      .mgid = broadcast_mgid(partition), .p_key = as_full_member(partition), .q_key = kIpoibQKey};
}

Partitions open_partitions() {
  return {.partitions = {{.key = kDefaultPartition, .name = "Default"}},
          .grants = {{.partition = kDefaultPartition, .membership = Membership::full}},
          .groups = {broadcast_group(kDefaultPartition)},
          .is_assumed = true};
}

}  // namespace weft::policy
