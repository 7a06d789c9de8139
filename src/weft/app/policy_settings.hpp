#pragma once

#include <string>

#include "weft/base/result.hpp"
#include "weft/policy/options.hpp"
#include "weft/sm/settings.hpp"

namespace weft::app {

sm::Settings settings_from(const policy::Options& options);

/// Writes every option that weft honours, with its value, as an opensm.conf that only its owner
/// can read. The file must be new.
Result<void> write_options(const policy::Options& options, const std::string& path);

}  // namespace weft::app
