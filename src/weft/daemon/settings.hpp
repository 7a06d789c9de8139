#pragma once

#include "weft/policy/options.hpp"
#include "weft/sm/settings.hpp"

namespace weft::daemon {

/// All but `given_tables`, which takes a file.
sm::Settings settings_from(const policy::Options& options);

}  // namespace weft::daemon
