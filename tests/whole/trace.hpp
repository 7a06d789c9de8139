#pragma once

// Lines for the story of a run, for whoever has to find out why it failed.

#include <string>
#include <vector>

#include "weft/sim/network/network.hpp"
#include "weft/sm/plan/plan.hpp"

namespace weft::test {

std::string describe_write(const sim::Network& network, fabric::PortRef entry,
                           const wire::Smp& request);

std::string describe_plan(const sm::Plan& plan);

/// A line for each switch: its links, with "!" before those that are not Active, and its tables.
std::vector<std::string> describe_switches(const sim::Network& network);

}  // namespace weft::test
