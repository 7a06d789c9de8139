#include "weft/orders/orders.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::orders {
namespace {

/// Each subject has just one key, or two sound histories could merge into one that is not.
bool is_subject(Topic topic, const state::Key& key) {
  if (key[2] != 0) return false;
  switch (topic) {
    case Topic::drain: return key[1] <= wire::kMaxPorts;
    case Topic::partition: return is_tenant_key(key[0]) && key[1] == 0;
    case Topic::member: return key[0] != 0 && is_tenant_key(key[1]);
    case Topic::acknowledgement: return key[0] <= static_cast<unsigned>(Acknowledgement::Of::node);
    default: return key == state::Key();
  }
}

/// Calls `take` with the subject and value of each decision that stands, until it refuses one.
template <class Take>
bool take_all(const Decisions& decisions, Topic topic, Take take) {
  return std::ranges::all_of(decisions.records(topic), [&](const state::Record& record) {
    const Decision decision = Decisions::decision_in(record);
    return is_subject(topic, record.key) && (!decision.value || take(decision));
  });
}

bool take_grants(Orders& orders) {
  std::vector<std::pair<std::uint64_t, policy::Grant>> timed;
  const bool is_sound = take_all(orders.decisions, Topic::member, [&](const Decision& each) {
    const auto membership = membership_in(each.value);
    if (!membership) return false;
    timed.emplace_back(each.stamp.time,
                       policy::Grant{PKey(each.subject[1]), policy::Ports::one, membership->level,
                                     membership->at_index_0, Guid(each.subject[0])});
    return true;
  });
  const auto order = [](const auto& each) { return std::pair(each.second.guid, each.first); };
  if (!std::ranges::is_sorted(timed, {}, order)) std::ranges::sort(timed, {}, order);
  for (const auto& [time, grant] : timed) orders.grants.push_back(grant);
  return is_sound;
}

void set_qos(const PartitionQos& qos, PKey key, policy::Policy& policy) {
  // As in the file, an SL takes QoS to be on.
  const std::uint8_t sl = policy.options.qos ? qos.sl : 0;
  policy::Partitions& all = policy.partitions;
  std::ranges::lower_bound(all.partitions, key, {}, &policy::Partition::key)->sl = sl;
  const auto group =
      std::ranges::find(all.groups, policy::broadcast_mgid(key), &policy::StandingGroup::mgid);
  if (group == all.groups.end()) return;
  group->mtu = qos.mtu;
  group->rate = qos.rate;
  group->sl = sl;
}

}  // namespace

PartitionQos PartitionQos::of(const policy::Partitions& all, PKey partition) {
  PartitionQos qos;
  const auto group = std::ranges::find(all.groups, policy::broadcast_mgid(partition),
                                       &policy::StandingGroup::mgid);
  if (group != all.groups.end()) qos = {group->mtu, group->rate};
  if (const policy::Partition* known = all.find(partition)) qos.sl = known->sl;
  return qos;
}

std::optional<Membership> membership_in(std::optional<std::string_view> value) {
  const auto membership = state::unpack<Membership>(value.value_or(""));
  return membership && membership->level <= policy::Membership::none ? membership : std::nullopt;
}

std::optional<Partition> partition_in(std::optional<std::string_view> value) {
  auto partition = state::unpack<Partition>(value.value_or(""));
  if (!partition) return std::nullopt;
  partition->name = printable(partition->name);
  const PartitionQos qos = partition->qos.value_or(PartitionQos());
  return is_valid(qos.mtu) && mbps_of(wire::Rate{qos.rate}) != 0 && qos.sl < 16 ? partition
                                                                                : std::nullopt;
}

std::optional<Orders> Orders::of(Decisions decisions, const Orders* before) {
  Orders orders{std::move(decisions), before != nullptr ? before->revision + 1 : 0};
  const auto take_drain = [&](const Decision& each) {
    return orders.drained.emplace(Guid(each.subject[0]), each.subject[1]).second;
  };
  const auto take_policy = [&](const Decision& each) {
    if (before != nullptr && before->has_same(Topic::policy, orders)) {
      orders.in_force = before->in_force;
    } else if (auto unpacked = PolicyInForce::unpack(*each.value)) {
      orders.in_force = std::make_shared<const PolicyInForce>(std::move(*unpacked));
    }
    return orders.in_force != nullptr;
  };
  const auto take_partition = [&](const Decision& each) {
    const auto partition = partition_in(each.value);
    return partition && orders.partitions.emplace(each.subject[0], *partition).second;
  };
  const auto take_acknowledgement = [&](const Decision& each) {
    const auto given = state::unpack<Acknowledgement>(*each.value);
    if (!given) return false;
    orders.acknowledgements[{static_cast<Acknowledgement::Of>(each.subject[0]), each.subject[1]}] =
        {given->until, printable(given->by), printable(given->reason)};
    return true;
  };
  const bool is_sound = take_all(orders.decisions, Topic::drain, take_drain) &&
                        take_all(orders.decisions, Topic::policy, take_policy) &&
                        take_all(orders.decisions, Topic::partition, take_partition) &&
                        take_all(orders.decisions, Topic::acknowledgement, take_acknowledgement) &&
                        take_grants(orders);
  return is_sound ? std::optional(std::move(orders)) : std::nullopt;
}

std::shared_ptr<const policy::Policy> Orders::amend(
    std::shared_ptr<const policy::Policy> files) const {
  if (decisions.records(Topic::partition).empty() && decisions.records(Topic::member).empty())
    return files;
  auto amended = std::make_shared<policy::Policy>(*files);
  policy::Partitions& all = amended->partitions;
  all.is_assumed = false;

  // A partition that has left the file goes on for its run-time members.
  std::map<PKey, Partition> wanted = partitions;
  for (const policy::Grant& grant : grants) {
    const bool is_in_file = files->partitions.find(grant.partition) != nullptr;
    if (grant.membership == policy::Membership::none && !is_in_file) continue;
    if (!is_in_file) wanted.try_emplace(grant.partition);
    all.grants.push_back(grant);
  }
  for (const auto& [key, partition] : wanted) {
    if (files->partitions.find(key) != nullptr) continue;
    all.partitions.push_back({key, partition.name});
    if (partition.has_ipoib) all.groups.push_back(policy::broadcast_group(key));
  }
  std::ranges::sort(all.partitions, {}, &policy::Partition::key);
  for (const auto& [key, partition] : partitions) {
    if (partition.qos) set_qos(*partition.qos, key, *amended);
  }
  return amended;
}

std::vector<std::pair<Guid, PKey>> Orders::memberships_decided_since(const Orders& before) const {
  std::vector<std::pair<Guid, PKey>> decided;
  const state::Shelves members{*decisions.shelves().find(kind_of(Topic::member))};
  for (const state::Change& change : list_changes(before.decisions.shelves(), members))
    decided.emplace_back(change.key[0], change.key[1]);
  return decided;
}

// A decision that has been withdrawn leaves the matter to the files, which may have changed since.
bool Orders::has_last_word_on(Guid port, PKey partition) const {
  const auto member = decisions.find(Topic::member, {port.value, partition.value});
  const auto files = decisions.find(Topic::policy, {});
  return member && (member->value || !files || member->stamp.time > files->stamp.time);
}

std::vector<std::pair<Guid, PKey>> Orders::removals() const {
  std::vector<std::pair<Guid, PKey>> removed;
  for (const state::Record& record : decisions.records(Topic::member)) {
    const auto membership = membership_in(Decisions::decision_in(record).value);
    if (!membership || membership->level == policy::Membership::none)
      removed.emplace_back(record.key[0], record.key[1]);
  }
  return removed;
}

}  // namespace weft::orders
