#include "weft/policy/grant_index.hpp"

#include <algorithm>

#include "weft/policy/key_table.hpp"

namespace weft::policy {
namespace {

/// Leaves the last grant for each partition, in order of preference.
void keep_last(std::vector<std::uint32_t>& chosen, std::span<const Grant> grants) {
  const auto partition = [&](std::uint32_t grant) { return preference(grants[grant].partition); };
  std::ranges::sort(chosen, {}, [&](std::uint32_t g) { return std::pair(partition(g), ~g); });
  chosen.erase(std::ranges::unique(chosen, {}, partition).begin(), chosen.end());
}

}  // namespace

bool covers(Ports ports, PortKind kind) {
  return ports == Ports::all || (ports == Ports::adapters && kind == PortKind::adapter) ||
         (ports == Ports::switches && kind == PortKind::switch_port0) ||
         (ports == Ports::routers && kind == PortKind::router) ||
         (ports == Ports::virtual_ports && kind == PortKind::virtual_port);
}

GrantIndex::GrantIndex(std::span<const Grant> grants) : grants_(grants), earlier_(grants.size()) {
  of_guid_.reserve(grants.size());
  for (std::uint32_t i = 0; i < grants.size(); ++i) {
    if (grants[i].ports == Ports::one) {
      earlier_[i] = std::exchange(of_guid_.try_emplace(grants[i].guid, i).first.value(), i);
      continue;
    }
    if (grants[i].ports == Ports::manager) of_manager_.push_back(i);
    for (std::size_t kind = 0; kind < kMemberKinds; ++kind) {
      if (covers(grants[i].ports, static_cast<PortKind>(kind))) of_kind_[kind].push_back(i);
    }
  }
  for (std::vector<std::uint32_t>& chosen : of_kind_) keep_last(chosen, grants);
}

PortKeys GrantIndex::keys_of(Guid port, PortKind kind, bool is_manager) const {
  std::vector<std::uint32_t> chosen = of_kind_[static_cast<std::size_t>(kind)];
  if (const auto named = of_guid_.find(port); named != of_guid_.end()) {
    chosen.push_back(named->second);
    while (earlier_[chosen.back()] != chosen.back()) chosen.push_back(earlier_[chosen.back()]);
  }
  if (is_manager) chosen.insert(chosen.end(), of_manager_.begin(), of_manager_.end());
  keep_last(chosen, grants_);

  PortKeys keys;
  std::size_t best_claim = 0;
  for (const std::uint32_t index : chosen) {
    const Grant& grant = grants_[index];
    if (grant.membership == Membership::none) continue;
    // Limited members could not otherwise reach the subnet administrator.
    const bool full = grant.membership != Membership::limited ||
                      (is_manager && grant.partition == kDefaultPartition);
    const PKey key = full ? as_full_member(grant.partition) : grant.partition;
    keys.all.push_back(key);
    if (grant.membership == Membership::both) keys.all.push_back(grant.partition);

    // The last grant that asks for index 0 gets it; failing that, the default partition.
    const std::size_t by_default = grant.partition == kDefaultPartition ? 1 : 0;
    const std::size_t claim = grant.at_index_0 ? index + std::size_t{2} : by_default;
    if (claim > best_claim) keys.first = key;
    best_claim = std::max(best_claim, claim);
  }
  return keys;
}

bool GrantIndex::is_open() const {
  const auto is_open_for = [&](Guid port, PortKind kind) {
    return is_open_table(keys_of(port, kind).all);
  };
  return std::ranges::all_of(
             grants_, [](const Grant& grant) { return grant.partition == kDefaultPartition; }) &&
         is_open_for(Guid(), PortKind::adapter) &&
         std::ranges::all_of(of_guid_, [&](const auto& named) {
           return is_open_for(named.first, PortKind::adapter);
         });
}

std::optional<std::vector<Guid>> list_regranted(std::span<const Grant> a,
                                                std::span<const Grant> b) {
  const std::size_t front = std::ranges::mismatch(a, b).in1 - a.begin();
  a = a.subspan(front);
  b = b.subspan(front);
  const std::size_t back =
      std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  std::vector<Guid> ports;
  for (const std::span<const Grant> grants : {a, b}) {
    for (const Grant& grant : grants.first(grants.size() - back)) {
      if (grant.ports != Ports::one) return std::nullopt;
      ports.push_back(grant.guid);
    }
  }
  std::ranges::sort(ports);
  return ports;
}

Membership membership_in(std::span<const PKey> keys, PKey partition) {
  if (allows(keys, as_full_member(partition))) return Membership::full;
  return allows(keys, partition_of(partition)) ? Membership::limited : Membership::none;
}

}  // namespace weft::policy
