#include "weft/console/tenants/roster.hpp"

#include <algorithm>

#include "weft/policy/grant_index.hpp"

namespace weft::console {

std::vector<Roster> list_rosters(const View& view, PKey only) {
  const policy::Partitions& all = view.wanted->partitions;
  const policy::GrantIndex index(all.grants);
  const policy::PortKeys usual = index.keys_of(Guid(), policy::PortKind::adapter);
  std::map<PKey, Roster> rosters;
  for (const policy::Partition& each : all.partitions) {
    if (only && each.key != only) continue;
    rosters[each.key] = {each, view.files->partitions.find(each.key) != nullptr, nullptr,
                         policy::membership_in(usual.all, each.key)};
  }
  for (const policy::StandingGroup& group : all.groups) {
    const auto roster = rosters.find(partition_of(group.p_key));
    if (roster != rosters.end() && group.mgid == policy::broadcast_mgid(group.p_key))
      roster->second.ipoib = &group;
  }

  // The value says whether the last grant for that partition and port is from run time.
  std::map<std::pair<PKey, Guid>, bool> named;
  for (std::size_t i = 0; i < all.grants.size(); ++i) {
    const policy::Grant& grant = all.grants[i];
    if (grant.ports == policy::Ports::one && rosters.contains(grant.partition))
      named[{grant.partition, grant.guid}] = i >= view.files->partitions.grants.size();
  }
  for (const auto& [subject, is_from_run_time] : named) {
    const auto& [partition, port] = subject;
    const policy::PortKeys keys = index.keys_of(port, policy::PortKind::adapter);
    rosters.at(partition).members.push_back({port, policy::membership_in(keys.all, partition),
                                             partition_of(keys.first) == partition,
                                             is_from_run_time});
  }
  std::vector<Roster> listed;
  listed.reserve(rosters.size());
  for (auto& [key, roster] : rosters) listed.push_back(std::move(roster));
  return listed;
}

}  // namespace weft::console
