#include "weft/policy/port_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/policy/grant_index.hpp"

namespace weft::policy {
namespace {

/// The first key of `a` that talks to one of `b` and that `accept` takes; 0 if there is none.
template <class Accept>
PKey find_shared(std::span<const PKey> a, std::span<const PKey> b, Accept accept) {
  auto other = b.begin();
  PKey previous;
  for (const PKey key : a) {
    // A port that has both keys of a partition lists the full one first.
    if (partition_of(key) == std::exchange(previous, partition_of(key))) continue;
    while (other != b.end() && preference(*other) < preference(key)) ++other;
    if (other == b.end()) break;
    if (can_talk(key, *other) && accept(key)) return key;
  }
  return {};
}

/// Visits each partition of `keys` once, but for the default one.
template <class Visit>
void for_each_tenant_partition(std::span<const PKey> keys, Visit visit) {
  PKey previous = kDefaultPartition;
  for (const PKey key : keys) {
    const PKey partition = partition_of(key);
    if (partition != kDefaultPartition && partition != std::exchange(previous, partition))
      visit(partition);
  }
}

bool has_partition_of(const PortGroup& group, std::span<const PKey> keys) {
  return !group.partitions.empty() && std::ranges::any_of(keys, [&](PKey key) {
    return group.partitions.contains(partition_of(key).value);
  });
}

/// A guest chooses its own description, so that does not count.
bool is_in_port_group(const PortGroup& group, const VirtualPort& port) {
  return group.guids.contains(port.guid.value) || has_partition_of(group, port.keys) ||
         std::ranges::any_of(
             group.kinds, [](Ports kind) { return kind == Ports::all || kind == Ports::adapters; });
}

template <class Number>
bool meets(const NumberSet& condition, const std::optional<Number>& given) {
  return condition.empty() || (given && condition.contains(*given));
}

}  // namespace

std::string_view name_of(PathRefusal::Cause cause) {
  switch (cause) {
    case PathRefusal::Cause::no_shared_partition:
      return "they share no partition in which one of them is a full member";
    case PathRefusal::Cause::partition_not_in_level:
      return "the QoS level for this path allows no partition that they can use";
    case PathRefusal::Cause::sl_not_in_level:
      return "the QoS level for this path sets another service level";
    case PathRefusal::Cause::sl_is_dropped:
      return "the service level maps to lane 15, which drops its packets";
  }
  return {};
}

PortPolicy::PortPolicy(std::shared_ptr<const Policy> policy, const Topology& topology,
                       PortRef manager)
    : policy_(std::move(policy)),
      topology_(topology),
      manager_(manager),
      entries_(topology.port_count()) {
  assign_keys(policy_->partitions.grants);
  derive_from_keys();
}

PortPolicy::PortPolicy(std::shared_ptr<const Policy> policy, const Topology& topology,
                       const PortPolicy& before)
    : policy_(std::move(policy)),
      topology_(topology),
      manager_(before.manager_),
      entries_(topology.port_count()) {
  const std::vector<Grant>& all = policy_->partitions.grants;
  if (const auto changed = list_regranted(before.policy_->partitions.grants, all)) {
    std::vector<Grant> relevant;
    std::ranges::copy_if(all, std::back_inserter(relevant), [&](const Grant& grant) {
      return grant.ports != Ports::one || std::ranges::binary_search(*changed, grant.guid);
    });
    assign_keys(relevant, &before, *changed);
  } else {
    assign_keys(all);
  }
  derive_from_keys();
}

void PortPolicy::derive_from_keys() {
  for (const PortRef port : topology_.endports()) {
    if (port.number != 0 && port != manager_) ++tenant_sizes_[tenant_of(port)];
  }
  keep_groups_in_use();
  fill_port_groups();
}

std::shared_ptr<const PortPolicy> PortPolicy::reapply(
    const std::shared_ptr<const PortPolicy>& known, const Topology& topology, PortRef manager) {
  const auto is_same = [&](PortRef was, PortRef is) {
    return was == is && known->topology_.port(was).guid == topology.port(is).guid;
  };
  if (manager == known->manager_ && topology.has_nodes_of(known->topology_) &&
      std::ranges::equal(known->topology_.endports(), topology.endports(), is_same))
    return known;
  return std::make_shared<const PortPolicy>(known->policy_, topology, manager);
}

// Ports that no grant names share one list of keys for each kind of port.
void PortPolicy::assign_keys(std::span<const Grant> grants, const PortPolicy* before,
                             std::span<const Guid> changed) {
  const GrantIndex index(grants);
  const auto store = [this](std::span<const PKey> keys, PKey first, PortKind kind) {
    const Entry entry{static_cast<std::uint32_t>(keys_.size()),
                      static_cast<std::uint16_t>(keys.size()), first, kind};
    keys_.insert(keys_.end(), keys.begin(), keys.end());
    isolates_ = isolates_ || keys.size() != 1 || !is_full_member(keys.front());
    return entry;
  };
  std::array<std::optional<Entry>, kPortKinds> common;
  for (const PortRef port : topology_.endports()) {
    const Guid guid = topology_.port(port).guid;
    Entry& entry = entries_[index_of(port)];
    const Entry* old = before != nullptr ? &before->entries_[index_of(port)] : nullptr;
    const bool is_kept = old != nullptr && !std::ranges::binary_search(changed, guid);
    const PortKind kind =
        is_kept ? old->kind : kind_of(topology_.node(port.node).type, port.number);
    const bool is_common = is_kept ? old->is_common : !index.names(guid) && port != manager_;
    std::optional<Entry>& shared = common[static_cast<std::size_t>(kind)];
    if (is_common && shared) {
      entry = *shared;
    } else if (is_kept) {
      entry = store(before->p_keys(port), old->first, kind);
    } else {
      const PortKeys own = index.keys_of(guid, kind, port == manager_);
      entry = store(own.all, own.first, kind);
    }
    entry.is_common = is_common;
    if (is_common) shared = entry;
  }
}

Tenant tenant_with(std::span<const PKey> keys) {
  std::uint64_t hash = 0;
  for_each_tenant_partition(keys, [&](PKey each) { hash = mix_bits(hash + each.value); });
  return Tenant{hash | 1U};
}

std::string PortPolicy::name_tenant_of(const Party& port) const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  std::size_t count = 0;
  for_each_tenant_partition(p_keys(port), [&](PKey partition) {
    if (++count <= kMostNamed) names.push_back(policy_->partitions.name(partition));
  });
  if (count == 0) return policy_->partitions.name(kDefaultPartition);
  if (count > kMostNamed) names.push_back(count_of(count - kMostNamed, "more partition"));
  return fmt::format("{}", fmt::join(names, " and "));
}

void PortPolicy::keep_groups_in_use() {
  std::vector<bool> in_use(kFullMemberBit);
  for (const PKey key : keys_) in_use[partition_of(key).value] = true;
  for (const StandingGroup& group : policy_->partitions.groups) {
    if (in_use[partition_of(group.p_key).value]) groups_.push_back(group);
  }
}

void PortPolicy::fill_port_groups() {
  const std::vector<PortGroup>& groups = policy_->qos.groups;
  if (groups.empty()) return;
  in_port_group_.assign(groups.size(), std::vector<bool>(entries_.size()));
  for (const PortRef port : topology_.endports()) {
    const std::string name =
        fmt::format("{}/P{}", topology_.node(port.node).description, port.number);
    const Guid guid = topology_.port(port).guid;
    const auto is_of_kind = [&](Ports ports) {
      return ports == Ports::manager ? port == manager_
                                     : covers(ports, entries_[index_of(port)].kind);
    };
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const PortGroup& group = groups[i];
      in_port_group_[i][index_of(port)] = group.guids.contains(guid.value) ||
                                          std::ranges::any_of(group.kinds, is_of_kind) ||
                                          std::ranges::binary_search(group.port_names, name) ||
                                          has_partition_of(group, p_keys(port));
    }
  }
}

PKey PortPolicy::p_key_in(const Party& port, PKey partition) const {
  const std::span<const PKey> keys = p_keys(port);
  const auto found = std::ranges::lower_bound(keys, preference(partition), {}, preference);
  return found != keys.end() && partition_of(*found) == partition_of(partition) ? *found : PKey{};
}

std::vector<PKey> PortPolicy::shared_p_keys(const Party& a, const Party& b) const {
  std::vector<PKey> shared;
  find_shared(p_keys(a), p_keys(b), [&](PKey key) {
    shared.push_back(key);
    return false;
  });
  return shared;
}

bool PortPolicy::may_see(const Party& a, const Party& b) const {
  return a == b || find_shared(p_keys(a), p_keys(b), [](PKey) { return true; });
}

const QosRule* PortPolicy::first_match(const PathQuery& query) const {
  const auto holds = [&](const std::vector<std::size_t>& groups, const Party& party) {
    return groups.empty() || std::ranges::any_of(groups, [&](std::size_t group) -> bool {
             return party.guest ? is_in_port_group(policy_->qos.groups[group], *party.guest)
                                : in_port_group_[group][index_of(party.port)];
           });
  };
  std::optional<std::uint16_t> partition;
  if (query.p_key) partition = partition_of(*query.p_key).value;

  for (const QosRule& rule : policy_->qos.rules) {
    if (!meets(rule.partitions, partition) || !meets(rule.service_ids, query.service_id) ||
        !meets(rule.qos_classes, query.qos_class)) {
      continue;
    }
    const bool source = holds(rule.sources, query.source);
    const bool destination = holds(rule.destinations, query.destination);
    if (rule.either_end ? source || destination : source && destination) return &rule;
  }
  return nullptr;
}

PKey PortPolicy::choose_p_key(const PathQuery& query, const NumberSet& allowed) const {
  const auto is_allowed = [&](PKey key) {
    return allowed.empty() || allowed.contains(partition_of(key).value);
  };
  if (!query.p_key) return find_shared(p_keys(query.source), p_keys(query.destination), is_allowed);
  const PKey asked = *query.p_key;
  return share(query.source, query.destination, asked) && is_allowed(asked) ? asked : PKey{};
}

bool PortPolicy::drops(const PathQuery& query, std::uint8_t sl) const {
  const Options& options = policy_->options;
  if (!options.qos || query.source == query.destination) return false;
  const auto at = [&](PortKind kind) {
    return options.lanes_of(kind).lane_of_sl[sl & 0xFU] == kDropLane;
  };
  return at(entries_[index_of(query.source.port)].kind) || at(PortKind::switch_external);
}

tl::expected<PathTerms, PathRefusal> PortPolicy::path(const PathQuery& query) const {
  using Cause = PathRefusal::Cause;
  static const QosLevel kNoLevel;
  const QosRule* rule = first_match(query);
  const QosLevel& level = rule != nullptr ? policy_->qos.levels[rule->level] : kNoLevel;
  PathTerms terms{.p_key = choose_p_key(query, level.partitions),
                  .mtu_limit = level.mtu_limit,
                  .rate_limit = level.rate_limit};
  if (rule != nullptr) terms.rule = rule->name;
  const auto refuse = [&](Cause cause) { return tl::unexpected(PathRefusal{cause, terms.rule}); };

  if (!terms.p_key) {
    const bool only_the_level = !level.partitions.empty() && choose_p_key(query, {});
    return refuse(only_the_level ? Cause::partition_not_in_level : Cause::no_shared_partition);
  }
  if (query.sl && level.sl && query.sl != level.sl) return refuse(Cause::sl_not_in_level);
  // A virtual port may still have the keys of another policy.
  const Partition* partition = policy_->partitions.find(terms.p_key);
  if (partition == nullptr) return refuse(Cause::no_shared_partition);
  terms.sl = query.sl.value_or(level.sl.value_or(partition->sl));
  if (drops(query, terms.sl)) return refuse(Cause::sl_is_dropped);
  if (query.source != query.destination) {
    terms.packet_life = level.packet_life.value_or(policy_->options.subnet_timeout);
  }
  return terms;
}

}  // namespace weft::policy
