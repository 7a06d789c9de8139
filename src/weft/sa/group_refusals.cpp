#include "weft/sa/group_refusals.hpp"

#include "weft/sa/group_names.hpp"

namespace weft::sa {
namespace {

constexpr std::size_t kMostRefusalsPerPort = 16;
constexpr std::size_t kMostGeneralRefusals = 4096;
constexpr std::size_t kMostRefusalLinesPerMinute = 60;

}  // namespace

void RefusalLog::note_refusal(PortRef endport, const Gid& mgid, const JoinRefusal& refusal,
                              const SubnetView& view) {
  if (refusal.why.empty()) return;
  Told& told = told_[refusal.is_general ? Guid() : view.guid_of(endport)];
  const std::size_t most = refusal.is_general ? kMostGeneralRefusals : kMostRefusalsPerPort;
  if (told.size() == most || told.contains({mgid, refusal.why})) return;
  // One that is held back is logged when the host tries again.
  if (!may_write()) return;
  told.emplace(mgid, refusal.why);
  log_.warning("{} cannot join {}: {}", view.name(endport),
               group_name(mgid, view.policy().policy().partitions), refusal.why);
}

void RefusalLog::note_join(PortRef endport, const Gid& mgid, const SubnetView& view) {
  for (const Guid guid : {view.guid_of(endport), Guid()}) {
    const auto told = told_.find(guid);
    if (!mgid || told == told_.end()) continue;
    const auto is_about_it = [&](const auto& entry) { return entry.first == mgid; };
    if (std::erase_if(told->second, is_about_it) == 0 || !may_write()) continue;
    log_.info("{} has now joined {}.", view.name(endport),
              group_name(mgid, view.policy().policy().partitions));
  }
}

void RefusalLog::follow(const SubnetView& view) {
  std::erase_if(told_, [&](const auto& entry) { return entry.first && !view.find(entry.first); });
}

bool RefusalLog::may_write() {
  if (!quiet_timer_.running()) {
    quiet_timer_.start(std::chrono::minutes(1), [this] { recent_lines_ = 0; });
  }
  if (++recent_lines_ == kMostRefusalLinesPerMinute + 1) {
    log_.warning("More multicast joins are being refused. They will be listed a minute from now.");
  }
  return recent_lines_ <= kMostRefusalLinesPerMinute;
}

}  // namespace weft::sa
