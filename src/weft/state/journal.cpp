#include "weft/state/journal.hpp"

#include <algorithm>
#include <utility>

#include "weft/base/text.hpp"

namespace weft::state {
namespace {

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
  std::ranges::copy_if(*all, std::back_inserter(taken), take);
  if (taken.size() == all->size()) return {};
  return fail(
      "the state file has {} of the kind \"{}\" that cannot be read, and is damaged or from a "
      "newer weft. Restore it from a backup.",
      count_of(all->size() - taken.size(), "record"), kind);
}

void Journal::stage(std::string_view kind, Encoder encode) {
  const std::scoped_lock lock(mutex_);
  staged_[kind] = std::move(encode);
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
