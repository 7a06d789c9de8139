#include "weft/sm/tenancy/key_history.hpp"

#include <algorithm>

#include "weft/policy/key_table.hpp"

namespace weft::sm {

void shorten(KeyHistory& history) {
  constexpr std::size_t kLongestKeyHistory = 8;
  if (history.size() <= kLongestKeyHistory) return;
  std::vector<policy::Grant> all;
  for (const auto& grants : std::span(history).subspan(1, history.size() - 2)) {
    std::ranges::copy_if(*grants, std::back_inserter(all), [](const policy::Grant& grant) {
      return grant.membership != policy::Membership::none;
    });
  }
  // Of the grants for one port and partition the last counts, so full ones go last.
  const auto order = [](const policy::Grant& grant) {
    return std::tuple(grant.membership, grant.ports, grant.guid, grant.partition);
  };
  std::ranges::sort(all, {}, order);
  all.erase(std::ranges::unique(all, {}, order).begin(), all.end());
  history = {history.front(), std::make_shared<const std::vector<policy::Grant>>(std::move(all)),
             history.back()};
}

RemovedKeys::RemovedKeys(KeyHistory history, std::shared_ptr<const policy::Policy> policy)
    : history_(std::move(history)),
      policy_(std::move(policy)),
      now_(policy_->partitions.grants),
      is_unknown_(history_.empty() && !now_.is_open()) {
  for (const auto& grants : history_) {
    if (*grants != policy_->partitions.grants) others_.emplace_back(*grants);
  }
}

bool RemovedKeys::may_be_held_by(Guid port) const {
  if (is_unknown_ || (!port && !others_.empty())) return true;
  for (const policy::PortKind kind : {policy::PortKind::adapter, policy::PortKind::router}) {
    const std::vector<PKey> allowed = now_.keys_of(port, kind).all;
    const auto is_allowed = [&](PKey key) { return policy::allows(allowed, key); };
    for (const policy::GrantIndex& other : others_) {
      if (!std::ranges::all_of(other.keys_of(port, kind).all, is_allowed)) return true;
    }
  }
  return false;
}

}  // namespace weft::sm
