#pragma once

#include <set>

#include "weft/fabric/fault.hpp"
#include "weft/sm/store.hpp"

namespace weft::sm {

/// The cables and switches that an operator has taken out of the routes.
Result<std::set<fabric::Place>> load_drained(Store& store);
Result<void> save_drained(Store& store, const std::set<fabric::Place>& drained);

}  // namespace weft::sm
