#pragma once

#include <string>
#include <vector>

#include "weft/policy/options.hpp"

namespace weft::daemon {

/// The options whose effect differs. Spelling out a default is no change.
std::vector<std::string> name_changed_options(const policy::Options& before,
                                              const policy::Options& after);

/// An opensm.conf with every option that weft honours, keys included.
std::string option_file_text(const policy::Options& options);

}  // namespace weft::daemon
