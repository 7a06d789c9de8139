#include "weft/state/journal.hpp"

#include <algorithm>
#include <utility>

#include "weft/base/text.hpp"

namespace weft::state {
namespace {

constexpr std::string_view kUnreadableRemedy =
    "Restore the file from a backup, or delete those records with sqlite3.";

Result<void> complain_of(const std::vector<Key>& refused, std::string_view kind) {
  if (refused.empty()) return {};
  return fail(
      "the state file has {} of the kind \"{}\" that cannot be read, the first with key1 {}. {}",
      count_of(refused.size(), "record"), kind, static_cast<std::int64_t>(refused.front()[0]),
      kUnreadableRemedy);
}

}  // namespace

Result<void> Journal::read(std::string_view kind, const Taker& take) {
  std::unique_lock lock(mutex_);
  const auto known = latest_.find(kind);
  const Shelf shelf = known != latest_.end() ? known->second : nullptr;
  mirrored_.erase(std::string(kind));
  lock.unlock();
  if (!shelf) return load(kind, take);
  std::vector<Key> refused;
  for (const Record& record : *shelf) {
    if (!take(record)) refused.push_back(record.key);
  }
  return complain_of(refused, kind);
}

Result<void> Journal::read_shared(std::string_view kind, const Taker& take) {
  Result<void> outcome = read(kind, take);
  const std::scoped_lock lock(mutex_);
  if (latest_.contains(kind)) shared_.try_emplace(std::string(kind));
  return outcome;
}

Result<void> Journal::load(std::string_view kind, const Taker& take) {
  const std::scoped_lock store_lock(store_mutex_);
  if (store_ == nullptr) return fail("the manager has stopped");
  Result<Records> all = store_->load(kind);
  if (!all) return fail(all);
  std::ranges::sort(*all, {}, &Record::key);
  Records taken;
  std::vector<Key> refused;
  for (Record& record : *all)
    take(record) ? taken.push_back(std::move(record)) : refused.push_back(record.key);
  const std::scoped_lock lock(mutex_);
  latest_[std::string(kind)] = stored_[std::string(kind)] = make_shelf(std::move(taken));
  return complain_of(refused, kind);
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
  std::erase_if(encoders, [this](const auto& each) { return mirrored_.contains(each.first); });
  encoders.merge(staged_);
  staged_ = std::move(encoders);
}

void Journal::put(const Shelves& shelves) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [kind, shelf] : shelves) latest_[kind] = shelf;
}

// Returns all that should be stored.
Shelves Journal::encode_staged() {
  std::unique_lock lock(mutex_);
  const auto encoders = std::exchange(staged_, {});
  const Shelves before = latest_;
  lock.unlock();

  Shelves encoded;
  for (const auto& [kind, encode] : encoders) {
    const Shelf shelf = make_shelf(encode());
    if (*shelf != records_of(before, kind)) encoded.emplace(kind, shelf);
  }

  lock.lock();
  for (const auto& [kind, shelf] : encoded) {
    // What has been mirrored meanwhile is newer.
    if (&records_of(latest_, kind) == &records_of(before, kind)) latest_[kind] = shelf;
  }
  return latest_;
}

Result<void> Journal::flush(const Shelves& if_stored) {
  const std::scoped_lock store_lock(store_mutex_);
  if (store_ == nullptr) return fail("the manager has stopped");
  Shelves wanted = encode_staged();
  for (const auto& [kind, shelf] : if_stored) wanted[kind] = shelf;
  const std::vector<Change> changes = list_changes(stored_, wanted);
  const Result<void> outcome = changes.empty() ? Result<void>() : store_->commit(changes);
  if (outcome) {
    stored_ = std::move(wanted);
    put(if_stored);
  }
  const std::scoped_lock lock(mutex_);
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

Shelves Journal::shared() const {
  const std::scoped_lock lock(mutex_);
  Shelves shelves;
  for (const auto& [kind, last_mirrored] : shared_) shelves.emplace(kind, latest_.at(kind));
  return shelves;
}

void Journal::mirror(const Shelves& masters) {
  const std::scoped_lock lock(mutex_);
  for (auto& [kind, last_mirrored] : shared_) {
    const auto shelf = masters.find(kind);
    if (shelf == masters.end() || last_mirrored.lock() == shelf->second) continue;
    last_mirrored = latest_[kind] = shelf->second;
    staged_.erase(kind);
    mirrored_.insert(kind);
  }
}

bool Journal::is_mirrored(std::string_view kind) const {
  const std::scoped_lock lock(mutex_);
  return mirrored_.contains(kind);
}

}  // namespace weft::state
