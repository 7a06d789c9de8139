#include "weft/sm/sweep/link_health.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

constexpr Duration kBriefRefusal = std::chrono::seconds(2);
constexpr Duration kMemory = std::chrono::minutes(1);
constexpr Duration kFirstQuietTime = std::chrono::seconds(30);
constexpr Duration kLongestQuietTime = std::chrono::hours(1);

}  // namespace

void LinkHealth::Record::strike(TimePoint now, unsigned limit, Duration least_span) {
  if (strikes == 0) first_strike = now;
  if (++strikes >= limit && now - first_strike >= least_span && now >= excluded_until())
    quiet_time = std::clamp(2 * quiet_time, kFirstQuietTime, kLongestQuietTime);
  last_strike = now;
}

TimePoint LinkHealth::Record::remembered_until() const {
  return excluded_until() + std::max(quiet_time, kMemory);
}

void LinkHealth::note_down(const Place& cable, const Place& far) { down_[cable] = far; }

void LinkHealth::note_up(const Place& cable, const std::string& name, bool is_trunk,
                         TimePoint now) {
  if (down_.erase(cable) != 0)
    note_upset(cable, name, "keeps going down", now, is_trunk ? kStrikes : 2 * kStrikes);
}

void LinkHealth::note_boots(const std::set<Place>& endports) {
  if (endports.empty()) return;
  const auto has_booted = [&](const Place& end) {
    return endports.contains(end) || endports.contains({end.first, 0});
  };
  std::erase_if(down_, [&](const auto& cable) {
    return has_booted(cable.first) || has_booted(cable.second);
  });
}

void LinkHealth::note_upset(const Place& cable, const std::string& name, std::string_view symptom,
                            TimePoint now, unsigned upsets_allowed) {
  Record& record = upsets_[cable];
  record.strike(now, upsets_allowed, {});
  if (record.quiet_time == Duration::zero() || record.fault) return;
  record.fault = {fmt::format("The cable {} {}.", name, symptom),
                  "It is kept out of the routes until it is quiet, unless that would cut something "
                  "off or cost a switch over a quarter of its capacity. Reseat or replace it.",
                  cable};
}

void LinkHealth::note_failure(const Place& place, const Fault& fault, bool is_lossy,
                              TimePoint now) {
  Record& record = failures_[place];
  record.is_lossy = is_lossy;
  is_stuck() ? record.strike(now, 1, {}) : record.strike(now, kStrikes, kBriefRefusal);
  if (record.quiet_time != Duration::zero() && !record.fault) record.fault = fault;
}

void LinkHealth::note_success_except(const std::set<Place>& failed, TimePoint now) {
  failed_sweeps_ = failed.empty() ? 0 : failed_sweeps_ + 1;
  if (is_stuck()) {
    for (auto& [place, record] : failures_) record.last_strike = now;
    return;
  }
  std::erase_if(failures_, [&](const auto& entry) {
    const bool was_barred = entry.second.quiet_time != Duration::zero();
    // A sweep that stopped early may not have tried a place that was barred before.
    return !failed.contains(entry.first) && now >= entry.second.excluded_until() &&
           (!was_barred || failed.empty());
  });
}

void LinkHealth::expire(TimePoint now) {
  std::erase_if(upsets_, [&](const auto& entry) { return now >= entry.second.remembered_until(); });
}

bool LinkHealth::is_unstable(const Place& cable) const {
  const auto found = upsets_.find(cable);
  return found != upsets_.end() && found->second.fault;
}

bool LinkHealth::is_lossy(Guid node) const {
  return std::any_of(failures_.lower_bound({node, 0}),
                     failures_.upper_bound({node, wire::kMaxPorts}),
                     [](const auto& entry) { return entry.second.fault && entry.second.is_lossy; });
}

bool LinkHealth::is_avoided(const Place& cable, TimePoint now) const {
  const auto found = upsets_.find(cable);
  return found != upsets_.end() && now < found->second.excluded_until();
}

Exclusions LinkHealth::exclusions(TimePoint now) const {
  Exclusions exclusions;
  for (const auto& [place, record] : upsets_) {
    if (now < record.excluded_until()) exclusions.unstable.push_back(place);
  }
  // The worst first, in case not all can be done without.
  std::ranges::stable_sort(exclusions.unstable, std::greater(),
                           [&](const Place& cable) { return upsets_.at(cable).quiet_time; });
  for (const auto& [place, record] : failures_) {
    if (now < record.excluded_until() && !record.is_lossy) exclusions.barred.insert(place);
  }
  return exclusions;
}

std::set<Place> LinkHealth::ignored(TimePoint now) const {
  std::set<Place> endports;
  for (const auto& [place, record] : failures_) {
    if (now < record.excluded_until() && record.is_lossy) endports.insert(place);
  }
  return endports;
}

std::vector<Fault> LinkHealth::faults() const {
  std::vector<Fault> lines;
  for (const auto* records : {&upsets_, &failures_}) {
    for (const auto& [place, record] : *records) {
      if (record.fault) lines.push_back(*record.fault);
    }
  }
  return lines;
}

std::optional<TimePoint> LinkHealth::next_change(TimePoint now) const {
  std::optional<TimePoint> next;
  const auto consider = [&](TimePoint when) {
    if (when > now && (!next || when < *next)) next = when;
  };
  for (const auto& [place, record] : upsets_) {
    if (!record.fault) continue;
    consider(record.excluded_until());
    consider(record.remembered_until());
  }
  for (const auto& [place, record] : failures_) {
    if (record.quiet_time != Duration::zero()) consider(record.excluded_until());
  }
  return next;
}

}  // namespace weft::sm
