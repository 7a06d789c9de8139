#include "weft/sa/groups/refusals.hpp"

#include "weft/sa/groups/names.hpp"

namespace weft::sa {
namespace {

constexpr std::size_t kMostRefusalsPerPort = 16;
constexpr std::size_t kMostGeneralRefusals = 1024;
constexpr std::size_t kMostRefusalLinesPerMinute = 60;

}  // namespace

void RefusalLog::note_refusal(const Party& endport, const Gid& mgid, const JoinRefusal& refusal,
                              const SubnetView& view) {
  if (refusal.why.empty() || expects_new_policy_) return;
  const policy::Tenant tenant = view.policy().tenant_of(endport);
  Told& told = refusal.is_general ? told_of_all_[tenant] : told_[view.guid_of(endport)];
  const std::size_t most = refusal.is_general ? kMostGeneralRefusals : kMostRefusalsPerPort;
  if (told.size() == most || told.contains({mgid, refusal.why})) return;
  // One that is held back is logged when the host tries again.
  if (!may_write(endport, view)) return;
  told.emplace(mgid, refusal.why);
  log_.warning("{} cannot join {}: {}", view.name(endport),
               group_name(mgid, view.policy().policy().partitions), refusal.why);
}

void RefusalLog::note_join(const Party& endport, const Gid& mgid, const SubnetView& view) {
  const policy::Tenant tenant = view.policy().tenant_of(endport);
  const auto clear = [&](auto& all, auto key) {
    const auto told = all.find(key);
    const auto is_about_it = [&](const auto& entry) { return entry.first == mgid; };
    return told != all.end() && std::erase_if(told->second, is_about_it) != 0;
  };
  if (!mgid) return;
  const bool was_refused = clear(told_, view.guid_of(endport));
  if ((clear(told_of_all_, tenant) || was_refused) && may_write(endport, view)) {
    log_.info("{} has now joined {}.", view.name(endport),
              group_name(mgid, view.policy().policy().partitions));
  }
}

void RefusalLog::follow(const SubnetView& view) {
  std::erase_if(told_, [&](const auto& entry) { return !view.party(entry.first); });
  expects_new_policy_ = false;
  if (told_of_all_.empty()) return;
  std::set<policy::Tenant> tenants;
  for (const PortRef port : view.topology().endports())
    tenants.insert(view.policy().tenant_of(port));
  std::erase_if(told_of_all_, [&](const auto& entry) { return !tenants.contains(entry.first); });
}

bool RefusalLog::may_write(const Party& endport, const SubnetView& view) {
  if (!quiet_timer_.running()) {
    quiet_timer_.start(std::chrono::minutes(1), [this] { recent_lines_.clear(); });
  }
  const std::size_t lines = ++recent_lines_[view.policy().tenant_of(endport)];
  if (lines == kMostRefusalLinesPerMinute + 1) {
    log_.warning(
        "More multicast joins of hosts in {} are being refused. They will be listed a minute from "
        "now.",
        view.policy().name_tenant_of(endport));
  }
  return lines <= kMostRefusalLinesPerMinute;
}

}  // namespace weft::sa
