#pragma once

#include <set>

#include "weft/discover/fault.hpp"
#include "weft/sm/store.hpp"

namespace weft::sm {

/// The cables and switches that an operator has taken out of the routes.
Result<std::set<discover::Place>> load_drained(Store& store);
Result<void> save_drained(Store& store, const std::set<discover::Place>& drained);

}  // namespace weft::sm
