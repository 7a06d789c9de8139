#include "weft/monitor/found_policy.hpp"

#include <algorithm>

#include "weft/diag/majority.hpp"
#include "weft/policy/grant_index.hpp"

namespace weft::monitor {
namespace {

using policy::Membership;

policy::Partitions partitions_of(const std::map<Guid, std::vector<PKey>>& tables) {
  // So a new host with the usual key is no change of policy.
  diag::Majority<Membership> in_default;
  for (const auto& [port, table] : tables)
    in_default.add(policy::membership_in(table, kDefaultPartition));
  const Membership usual = tables.empty() ? Membership::full : in_default.leader().first;

  policy::Partitions found{.grants = {{kDefaultPartition, policy::Ports::all, usual}}};
  std::set<PKey> in_use{kDefaultPartition};
  for (const auto& [port, table] : tables) {
    std::set<PKey> own{kDefaultPartition};
    for (const PKey key : table) {
      if (key) own.insert(partition_of(key));
    }
    for (const PKey partition : own) {
      const Membership level = policy::membership_in(table, partition);
      if (partition == kDefaultPartition && level == usual) continue;
      const bool is_first =
          partition != kDefaultPartition && partition_of(table.front()) == partition;
      found.grants.push_back({partition, policy::Ports::one, level, is_first, port});
    }
    in_use.merge(own);
  }
  for (const PKey key : in_use)
    found.partitions.push_back({key, key == kDefaultPartition ? "Default" : ""});
  return found;
}

}  // namespace

const std::shared_ptr<const policy::Policy>& FoundPolicy::update(
    const discover::Snapshot& snapshot) {
  bool has_changed = !policy_;
  for (const PortRef endport : snapshot.topology.endports()) {
    const fabric::PortRecord& port = snapshot.inventory.port(endport);
    // Until a port is Active, it has the keys that it booted with.
    if (!port.is_active() || port.p_keys.empty()) continue;
    std::vector<PKey>& known = tables_[port.guid];
    if (known == port.p_keys) continue;
    known = port.p_keys;
    has_changed = true;
  }
  if (has_changed)
    policy_ = std::make_shared<const policy::Policy>(
        policy::Policy{.partitions = partitions_of(tables_)});
  return policy_;
}

}  // namespace weft::monitor
