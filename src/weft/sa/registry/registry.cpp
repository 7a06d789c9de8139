#include "weft/sa/registry/registry.hpp"

#include <utility>

#include "weft/state/digest.hpp"
#include "weft/state/store.hpp"

namespace weft::sa {

wire::ServiceKey Service::hash_of(const wire::ServiceKey& key) {
  return *state::layout_in<wire::ServiceKey>(
      state::digest_of(state::value_of(key)).substr(0, wire::ServiceKey::kSize));
}

Registry::Registry(mad::Scheduler& scheduler, Log& log) : log_(log), absence_timer_(scheduler) {}

const Registered& Registry::of(Guid port) const {
  static const Registered kNothing;
  const auto found = ports_.find(port);
  return found == ports_.end() ? kNothing : *found->second;
}

Registered Registry::copy_of(Guid port) const {
  Registered entry = of(port);
  entry.port = port;
  return entry;
}

void Registry::put(Registered entry) {
  const Guid port = entry.port;
  for (const auto& [index, alias] : of(port).aliases) alias_owners_->erase(alias);
  for (const auto& [index, alias] : entry.aliases) alias_owners_->insert_or_assign(alias, port);
  if (entry.subscriptions.empty()) {
    subscribers_.erase(port);
  } else {
    subscribers_.insert(port);
  }
  if (entry.empty()) {
    ports_.erase(port);
  } else {
    ports_[port] = std::make_shared<const Registered>(std::move(entry));
  }
  all_.reset();
  if (!absence_timer_.running()) {
    absence_timer_.start(kAbsenceCheckInterval, [this] { forget_the_absent(); });
  }
  if (on_change_) on_change_();
}

std::shared_ptr<const Registrations> Registry::all() const {
  if (all_) return all_;
  Registrations entries;
  entries.reserve(ports_.size());
  for (const auto& [port, entry] : ports_) entries.push_back(entry);
  return all_ = std::make_shared<const Registrations>(std::move(entries));
}

void Registry::set_view(std::shared_ptr<const SubnetView> view) {
  view_ = std::move(view);
  std::erase_if(absent_at_last_check_, [&](Guid port) { return !view_ || view_->own_party(port); });
}

void Registry::forget_the_absent() {
  for (const Guid port : std::exchange(absent_at_last_check_, {})) {
    Registered rest{.port = port, .forgotten_aliases = of(port).forgotten_aliases};
    for (const auto& [index, alias] : of(port).aliases) rest.forgotten_aliases.insert(index);
    put(std::move(rest));
  }
  for (const auto& [port, entry] : ports_) {
    if (view_ && !view_->own_party(port)) absent_at_last_check_.insert(port);
  }
  if (!ports_.empty()) absence_timer_.start(kAbsenceCheckInterval, [this] { forget_the_absent(); });
}

void Registry::note_quota(const Party& port, std::size_t quota, std::string_view things) {
  if (!quotas_noted_.emplace(view_->lid_of(port), things).second) return;
  log_.warning("{} has {} {}, which is all that one port may have. Delete some to make room.",
               view_->name(port), quota, things);
}

}  // namespace weft::sa
