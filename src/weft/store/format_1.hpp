#pragma once

#include <map>

#include "weft/state/store.hpp"
#include "weft/store/database.hpp"

namespace weft::store {

/// The records, by kind, that stand for the tables of state format 1. An item that cannot be parsed
/// becomes one record that holds all its bytes, and that its owner then reports.
Result<std::map<std::string_view, state::Records>> read_format_1(Database& database);

}  // namespace weft::store
