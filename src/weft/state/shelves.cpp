#include "weft/state/shelves.hpp"

#include <algorithm>

namespace weft::state {
namespace {

void add_changes(std::string_view kind, const Records& before, const Records& after,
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

Shelf make_shelf(Records records) {
  if (!std::ranges::is_sorted(records, {}, &Record::key))
    std::ranges::sort(records, {}, &Record::key);
  return std::make_shared<const Records>(std::move(records));
}

const Records& records_of(const Shelves& shelves, std::string_view kind) {
  static const Records kNoRecords;
  const auto found = shelves.find(kind);
  return found != shelves.end() ? *found->second : kNoRecords;
}

const Record* find_record(const Records& sorted, const Key& key) {
  const auto found = std::ranges::lower_bound(sorted, key, {}, &Record::key);
  return found != sorted.end() && found->key == key ? &*found : nullptr;
}

std::vector<Change> list_changes(const Shelves& before, const Shelves& after) {
  std::vector<Change> changes;
  for (const auto& [kind, shelf] : after) {
    const Records& old = records_of(before, kind);
    if (&old != shelf.get()) add_changes(kind, old, *shelf, changes);
  }
  return changes;
}

Shelf with_changes(const Records& before, std::span<const Change> changes) {
  Records after;
  after.reserve(before.size() + changes.size());
  auto old = before.begin();
  for (const Change& change : changes) {
    for (; old != before.end() && old->key < change.key; ++old) after.push_back(*old);
    if (old != before.end() && old->key == change.key) ++old;
    if (change.value) after.push_back({change.key, std::string(*change.value)});
  }
  after.insert(after.end(), old, before.end());
  return std::make_shared<const Records>(std::move(after));
}

}  // namespace weft::state
