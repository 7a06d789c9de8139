#pragma once

#include <string>

#include "weft/base/result.hpp"
#include "weft/sm/settings.hpp"

namespace weft::app {

/// Reads guid2mkey and neighbors in OpenSM's cache folder. Either may be absent.
Result<sm::ImportedKeys> import_m_keys(const std::string& folder, const policy::Options& options);

}  // namespace weft::app
