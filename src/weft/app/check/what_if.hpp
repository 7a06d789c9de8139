#pragma once

#include "weft/app/check/route_command.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::app {

/// Routes `intact`, takes away what `options.without` names, and repairs as the manager would.
Outcome run_what_if(const fabric::Topology& intact, const RouteOptions& options);

}  // namespace weft::app
