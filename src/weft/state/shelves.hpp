#pragma once

#include <functional>
#include <map>
#include <memory>

#include "weft/state/store.hpp"

namespace weft::state {

/// All records of one kind, in the order of their keys. One that has not changed keeps its address.
using Shelf = std::shared_ptr<const Records>;
/// By kind. None is null.
using Shelves = std::map<std::string, Shelf, std::less<>>;

/// Sorts them.
Shelf make_shelf(Records records);

/// Empty if there is no such kind.
const Records& records_of(const Shelves& shelves, std::string_view kind);

/// Null if there is none.
const Record* find_record(const Records& sorted, const Key& key);

/// In order of kind and key, and pointing into `after`. Kinds that it lacks count as unchanged.
std::vector<Change> list_changes(const Shelves& before, const Shelves& after);

/// `changes` are of one kind, and in the order of their keys, each key once.
Shelf with_changes(const Records& before, std::span<const Change> changes);

}  // namespace weft::state
