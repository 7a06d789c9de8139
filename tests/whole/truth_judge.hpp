#pragma once

// Truth: once settled, a master says that the fabric is healthy if and only if it is.

#include <string>

#include "whole/world.hpp"

namespace weft::test {

/// What does not work among the ports that are cabled to a master, or nothing.
std::string find_malfunction(World& world, const ManagerHost& master);

/// The same, or something that puts the fabric at risk. Cables that are missing count only if
/// `has_seen_all`, since no manager misses what it never saw.
/// Until `boots_are_over`, a silent switch whose links are new looks like a host that is starting.
std::string find_trouble(World& world, const ManagerHost& master, bool has_seen_all,
                         bool boots_are_over);

/// The gravest finding of `weft status`, or nothing if that calls the fabric healthy. In a fabric
/// of mixed rates some links are rightly called slow, which is left aside.
std::string find_warning(const World& world, const ManagerHost& host);

}  // namespace weft::test
