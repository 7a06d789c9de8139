#pragma once

#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/policy/options.hpp"
#include "weft/sm/settings.hpp"

namespace weft::app {

sm::Settings settings_from(const policy::Options& options);

/// The options whose effect differs. Spelling out a default is no change.
std::vector<std::string> name_changed_options(const policy::Options& before,
                                              const policy::Options& after);

/// Writes every option that weft honours, with its value, as an opensm.conf that only its owner
/// can read. The file must be new.
Result<void> write_options(const policy::Options& options, const std::string& path);

}  // namespace weft::app
