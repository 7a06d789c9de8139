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

RemovedKeys::RemovedKeys(KeyHistory history, std::shared_ptr<const policy::Policy> policy,
                         std::shared_ptr<const fabric::VirtualAdapters> adapters,
                         const fabric::KnownLids& physical_ports)
    : history_(std::move(history)),
      adapters_(std::move(adapters)),
      policy_(std::move(policy)),
      now_(policy_->partitions.grants),
      is_unknown_(history_.empty() && !now_.is_open()) {
  for (const auto& grants : history_) {
    if (*grants != policy_->partitions.grants) others_.emplace_back(*grants);
  }
  if (others_.empty() || adapters_->empty()) return;
  for (const auto& grants : history_) {
    auto ports = policy::list_regranted(*grants, policy_->partitions.grants);
    if (!ports)
      std::ranges::transform(*grants, std::back_inserter(ports.emplace()), &policy::Grant::guid);
    for (const Guid port : *ports) {
      if (!physical_ports.contains(port))
        std::ranges::copy(lost_keys(port, policy::PortKind::virtual_port),
                          std::inserter(lost_by_guests_, lost_by_guests_.end()));
    }
  }
}

bool RemovedKeys::may_be_held_by(Guid port) const {
  if (is_unknown_ || (!port && !others_.empty())) return true;
  if (has_lost_key(port, policy::PortKind::adapter) || has_lost_key(port, policy::PortKind::router))
    return true;
  const VirtualAdapter* adapter = find_adapter(*adapters_, port);
  if (adapter != nullptr && adapter->status == VirtualAdapter::Status::unread &&
      !lost_by_guests_.empty())
    return true;
  return adapter != nullptr &&
         std::ranges::any_of(adapter->ports, [this](const VirtualHandle& each) {
           return each->guid && has_lost_key(each->guid, policy::PortKind::virtual_port);
         });
}

std::vector<PKey> RemovedKeys::lost_keys(Guid port, policy::PortKind kind) const {
  const std::vector<PKey> allowed = now_.keys_of(port, kind).all;
  std::vector<PKey> lost;
  for (const policy::GrantIndex& other : others_) {
    std::ranges::copy_if(other.keys_of(port, kind).all, std::back_inserter(lost),
                         [&](PKey key) { return !policy::allows(allowed, key); });
  }
  return lost;
}

}  // namespace weft::sm
