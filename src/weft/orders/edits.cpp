#include "weft/orders/edits.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::orders {
namespace {

using Verb = PartitionChange::Verb;

std::string overruling() { return state::pack(Membership{policy::Membership::none}); }

bool gives(const policy::GrantIndex& file, Guid port, PKey partition, bool may_be_manager) {
  return std::ranges::any_of(
      std::array{policy::PortKind::adapter, policy::PortKind::router}, [&](policy::PortKind kind) {
        return policy::membership_in(file.keys_of(port, kind, may_be_manager).all, partition) !=
               policy::Membership::none;
      });
}

std::vector<Guid> list_members(const Draft& draft, PKey partition) {
  std::vector<Guid> ports;
  for (const state::Key& subject : draft.subjects(Topic::member)) {
    if (subject[1] == partition.value) ports.emplace_back(subject[0]);
  }
  return ports;
}

// It is a decision even if the port is no member here: it may be one for a manager that is away.
void remove_members(Draft& draft, const PartitionChange& change, const std::vector<Guid>& ports,
                    const policy::Partitions& file) {
  std::vector<policy::Grant> grants;
  std::ranges::copy_if(file.grants, std::back_inserter(grants),
                       [&](const policy::Grant& grant) { return grant.partition == change.key; });
  const policy::GrantIndex given(grants);
  for (const Guid port : ports) {
    const bool overrules =
        gives(given, port, change.key, std::ranges::count(change.managers, port) != 0);
    draft.decide(Topic::member, {port.value, change.key.value},
                 overrules ? std::optional<std::string_view>(overruling()) : std::nullopt);
  }
}

}  // namespace

Result<void> change_partition(Draft& draft, const PartitionChange& change,
                              const policy::Partitions& file) {
  const state::Key subject{change.key.value};
  const bool is_in_file = file.find(change.key) != nullptr;
  std::optional<Partition> partition = partition_in(draft.value_of(Topic::partition, subject));
  std::vector<Guid> named;
  named.reserve(change.ports.size());
  for (const auto& [port, membership] : change.ports) named.push_back(port);

  if (change.verb == Verb::erase) {
    if (is_in_file)
      return fail("{} is in the partition file. Take it out there first.", file.name(change.key));
    remove_members(draft, change, list_members(draft, change.key), file);
    draft.decide(Topic::partition, subject, std::nullopt);
    return {};
  }
  if (change.verb == Verb::remove) {
    remove_members(draft, change, named, file);
    return {};
  }
  if (const std::size_t most = kMostMemberships - named.size();
      draft.base().records(Topic::member).size() > most &&
      draft.subjects(Topic::member).size() > most)
    return fail("there can be at most {}", count_of(kMostMemberships, "run-time membership"));

  const bool is_new = !partition && !is_in_file;
  Partition wanted = partition.value_or(change.settings);
  if (is_new) wanted.founded = draft.next_stamp();
  if (change.settings.qos) wanted.qos = change.settings.qos;
  if (change.sets_ipoib) wanted.has_ipoib = change.settings.has_ipoib;
  if (const std::string value = state::pack(wanted);
      (!is_in_file || wanted.qos) && value != draft.value_of(Topic::partition, subject))
    draft.decide(Topic::partition, subject, value);
  if (change.verb == Verb::replace) {
    std::ranges::sort(named);
    std::vector<Guid> others = list_members(draft, change.key);
    for (const policy::Grant& grant : file.grants) {
      if (grant.partition == change.key && grant.ports == policy::Ports::one)
        others.push_back(grant.guid);
    }
    std::erase_if(others, [&](Guid port) { return std::ranges::binary_search(named, port); });
    remove_members(draft, change, others, file);
  }
  for (const auto& [port, membership] : change.ports)
    draft.decide(Topic::member, {port.value, change.key.value}, state::pack(membership));
  return {};
}

void uphold_removals(Draft& draft, std::span<const state::Key> subjects,
                     const policy::Partitions& file) {
  const policy::GrantIndex given(file.grants);
  for (const state::Key& subject : subjects) {
    if (!draft.value_of(Topic::member, subject) &&
        gives(given, Guid(subject[0]), PKey(subject[1]), true))
      draft.decide(Topic::member, subject, overruling());
  }
}

void drop_needless_removals(Draft& draft, const policy::Partitions& file) {
  const policy::GrantIndex given(file.grants);
  for (const state::Key& subject : draft.subjects(Topic::member)) {
    if (membership_in(draft.value_of(Topic::member, subject))->level == policy::Membership::none &&
        !gives(given, Guid(subject[0]), PKey(subject[1]), true))
      draft.decide(Topic::member, subject, std::nullopt);
  }
}

void set_drained(Draft& draft, const Place& part, bool is_drained) {
  draft.decide(Topic::drain, {part.first.value, part.second},
               is_drained ? std::optional<std::string_view>("") : std::nullopt);
}

Result<void> acknowledge(Draft& draft, std::span<const Acknowledgement::Subject> subjects,
                         const std::optional<Acknowledgement>& given, std::uint64_t now) {
  std::vector<state::Key> lapsed = draft.subjects(Topic::acknowledgement);
  const std::size_t standing = std::erase_if(lapsed, [&](const state::Key& each) {
    return state::unpack<Acknowledgement>(*draft.value_of(Topic::acknowledgement, each))->until >
           now;
  });
  if (given && standing >= kMostAcknowledgements)
    return fail("there can be at most {}", count_of(kMostAcknowledgements, "acknowledgement"));
  for (const state::Key& each : lapsed) draft.decide(Topic::acknowledgement, each, std::nullopt);
  const std::string value = given ? state::pack(*given) : "";
  for (const auto& [of, number] : subjects) {
    draft.decide(Topic::acknowledgement, {static_cast<std::uint64_t>(of), number},
                 given ? std::optional<std::string_view>(value) : std::nullopt);
  }
  return {};
}

bool put_in_force(Draft& draft, const PolicyInForce* before, const Edition& files) {
  if (before != nullptr && before->checksum == files.checksum) return false;
  draft.decide(Topic::policy, {}, PolicyInForce::after(before, files).pack());
  return true;
}

}  // namespace weft::orders
