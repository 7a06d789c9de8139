#include "weft/state/journal.hpp"

#include <algorithm>
#include <utility>

#include "weft/base/text.hpp"

namespace weft::state {
namespace {

constexpr std::string_view kUnreadableRemedy =
    "Restore the file from a backup, or delete those records with sqlite3.";

void list_changes(std::string_view kind, const Records& before, const Records& after,
                  std::vector<Change>& changes) {
  auto old = before.begin();
  for (const Record& record : after) {
    for (; old != before.end() && old->key < record.key; ++old) changes.push_back({kind, old->key});
    const bool is_stored = old != before.end() && old->key == record.key;
    if (!is_stored || old->value != record.value)
      changes.push_back({kind, record.key, record.value});
    if (is_stored) ++old;
  }
  for (; old != before.end(); ++old) changes.push_back({kind, old->key});
}

}  // namespace

Result<void> Journal::read(std::string_view kind, const std::function<bool(const Record&)>& take) {
  const std::scoped_lock lock(store_mutex_);
  Result<Records> all = store_->load(kind);
  if (!all) return fail(all);
  std::ranges::sort(*all, {}, &Record::key);
  Records& taken = stored_[kind] = {};
  std::vector<Key> refused;
  for (Record& record : *all)
    take(record) ? taken.push_back(std::move(record)) : refused.push_back(record.key);
  if (refused.empty()) return {};
  return fail(
      "the state file has {} of the kind \"{}\" that cannot be read, the first with key1 {}. {}",
      count_of(refused.size(), "record"), kind, static_cast<std::int64_t>(refused.front()[0]),
      kUnreadableRemedy);
}

Result<void> Journal::check_all_is_read() {
  const std::scoped_lock lock(store_mutex_);
  const auto kinds = store_->list_kinds();
  if (!kinds) return fail(kinds);
  const auto unread = std::ranges::find_if(
      *kinds, [this](const std::string& kind) { return !stored_.contains(kind); });
  if (unread == kinds->end()) return {};
  return fail("the state file has records of the unknown kind \"{}\". {}", printable(*unread),
              kUnreadableRemedy);
}

void Journal::stage(std::map<std::string_view, Encoder> encoders) {
  const std::scoped_lock lock(mutex_);
  encoders.merge(staged_);
  staged_ = std::move(encoders);
}

Result<void> Journal::flush() {
  const std::scoped_lock store_lock(store_mutex_);
  if (store_ == nullptr) return fail("the manager has stopped");
  std::unique_lock lock(mutex_);
  auto encoders = std::exchange(staged_, {});
  lock.unlock();

  std::map<std::string_view, Records> wanted;
  std::vector<Change> changes;
  for (const auto& [kind, encode] : encoders) {
    Records& records = wanted[kind] = encode();
    std::ranges::sort(records, {}, &Record::key);
    list_changes(kind, stored_.at(kind), records, changes);
  }
  const Result<void> outcome = changes.empty() ? Result<void>() : store_->commit(changes);
  for (auto& [kind, records] : wanted) {
    if (outcome) stored_[kind] = std::move(records);
  }

  lock.lock();
  if (!outcome) staged_.merge(encoders);  // what was staged meanwhile is newer, and stays
  return status_ = outcome;
}

Result<void> Journal::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void Journal::close() {
  const std::scoped_lock lock(store_mutex_);
  store_ = nullptr;
}

}  // namespace weft::state
