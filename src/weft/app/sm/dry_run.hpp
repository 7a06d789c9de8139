#pragma once

#include <string>

#include "weft/app/config/site.hpp"
#include "weft/app/sm/command.hpp"

namespace weft::app {

/// Reports what a manager started with these options would change. It sends only Gets, does not
/// claim the port, and works on a copy of the state in `state_folder`, which may be empty.
Outcome run_dry_run(const SmOptions& options, const Site& site, const std::string& state_folder);

}  // namespace weft::app
