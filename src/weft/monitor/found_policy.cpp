#include "weft/monitor/found_policy.hpp"

#include <algorithm>

#include "weft/diag/guests.hpp"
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
  const auto note = [&](Guid port, bool is_active, const std::vector<PKey>& table) {
    // Until a port is Active, it has the keys that it booted with.
    if (!is_active || table.empty() || tables_[port] == table) return;
    tables_[port] = table;
    has_changed = true;
  };
  for (const PortRef endport : snapshot.topology.endports()) {
    const fabric::PortRecord& port = snapshot.inventory.port(endport);
    note(port.guid, port.is_active(), port.p_keys);
  }
  if (adapters_ != snapshot.virtual_adapters) {
    // Their GUIDs are made up for each guest, so those that are gone are not kept.
    const auto before =
        diag::index_guests(snapshot.topology, *std::exchange(adapters_, snapshot.virtual_adapters));
    const auto now = diag::index_guests(snapshot.topology, *adapters_);
    for (const auto& [guid, each] : before)
      has_changed = (!now.contains(guid) && tables_.erase(guid) != 0) || has_changed;
    for (const auto& [guid, each] : now) note(guid, each.guest->is_active(), each.guest->table);
  }
  if (has_changed)
    policy_ = std::make_shared<const policy::Policy>(
        policy::Policy{.partitions = partitions_of(tables_)});
  return policy_;
}

}  // namespace weft::monitor
