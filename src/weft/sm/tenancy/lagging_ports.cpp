#include "weft/sm/tenancy/lagging_ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "weft/policy/key_table.hpp"
#include "weft/sm/plan/islands.hpp"
#include "weft/sm/tenancy/found_keys.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {
namespace {

using policy::Grant;
using policy::Membership;

/// The partitions whose running members are not all joined by Active links.
std::set<PKey> find_split_partitions(const discover::Snapshot& snapshot) {
  const Topology running = running_links(snapshot.topology, snapshot.inventory);
  Islands islands(running);
  std::map<PKey, fabric::PortIndex> first_island;
  std::set<PKey> split;
  for (const PortRef endport : snapshot.topology.endports()) {
    if (endport.number == 0 || !snapshot.inventory.carries_traffic(endport)) continue;
    const fabric::PortIndex island = islands.island_of(endport);
    for (const PKey key : deciding_keys(snapshot.inventory, endport)) {
      if (first_island.try_emplace(partition_of(key), island).first->second != island)
        split.insert(partition_of(key));
    }
  }
  return split;
}

using HeldKeys = std::map<Guid, std::span<const PKey>>;

HeldKeys keys_of_running(const discover::Snapshot& snapshot, std::span<const PortRef> endports) {
  HeldKeys running;
  for (const PortRef endport : endports) {
    if (snapshot.inventory.carries_traffic(endport))
      running[snapshot.topology.port(endport).guid] = deciding_keys(snapshot.inventory, endport);
  }
  return running;
}

void withhold(const HeldKeys& running, const policy::Partitions& files,
              const std::set<PKey>& contested, KeptPorts& kept) {
  const auto may_hold = [&](const Grant& grant) {
    const auto keys = running.find(grant.guid);
    return keys != running.end() &&
           (keys->second.empty() ||
            policy::membership_in(keys->second, grant.partition) != Membership::none);
  };
  for (const Grant& grant : files.grants) {
    if (grant.ports != policy::Ports::one || !contested.contains(grant.partition) ||
        may_hold(grant))
      continue;
    std::vector<Grant>& grants =
        kept.try_emplace(
                grant.guid,
                KeptPort{policy::PortKind::adapter, {}, fmt::format("port {}", grant.guid), true})
            .first->second.grants;
    std::erase_if(grants, [&](const Grant& other) { return other.partition == grant.partition; });
    grants.push_back({grant.partition, policy::Ports::one, Membership::none, false, grant.guid});
  }
}

}  // namespace

std::vector<std::string> keep_tenants_apart(const discover::Snapshot& snapshot,
                                            const policy::Partitions& files,
                                            std::span<const Guid> may_lag,
                                            std::span<const PortRef> newcomers, KeptPorts& kept) {
  if (may_lag.empty()) return {};
  const policy::GrantIndex given(files.grants);
  const std::set<PKey> split = find_split_partitions(snapshot);
  std::set<PKey> contested;
  std::vector<std::string> cuts;
  HeldKeys running = keys_of_running(snapshot, snapshot.topology.endports());
  for (const VirtualHandle& port : list_running_virtual_ports(snapshot))
    running[port->guid] = port->table;
  std::set<PKey> of_newcomers;
  for (const auto& [guid, keys] : keys_of_running(snapshot, newcomers))
    std::ranges::transform(keys, std::inserter(of_newcomers, of_newcomers.end()), partition_of);
  for (const Guid guid : may_lag) {
    KeptPort& port = kept.at(guid);
    const std::vector<PKey> keys = given.keys_of(guid, port.kind).all;
    for (Grant& grant : port.grants) {
      if (grant.membership == Membership::none || policy::allows(keys, grant.partition)) continue;
      if (split.contains(grant.partition) ||
          (!running.contains(guid) && of_newcomers.contains(grant.partition))) {
        grant = {grant.partition, policy::Ports::one, Membership::none, false, guid};
        cuts.push_back(fmt::format("{} from {}", port.name, files.name(grant.partition)));
      } else {
        contested.insert(grant.partition);
      }
    }
  }
  withhold(running, files, contested, kept);
  return cuts;
}

}  // namespace weft::sm
