#pragma once

#include <string>

#include "weft/base/log.hpp"
#include "weft/base/result.hpp"
#include "weft/policy/options.hpp"
#include "weft/sm/settings.hpp"
#include "weft/state/journal.hpp"

namespace weft::app {

/// Empty if there is none to read.
std::string opensm_cache_folder(bool simulated);

/// Takes over what OpenSM remembered in `folder`, which is only read: guid2lid, if the store has
/// no LIDs yet, and guid2mkey with neighbors, as keys that ports may still have.
Result<void> import_opensm_cache(const std::string& folder, const policy::Options& options,
                                 state::Store& store, sm::Settings& settings, Log& log);

}  // namespace weft::app
