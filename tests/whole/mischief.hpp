#pragma once

#include "whole/world.hpp"

namespace weft::test {

/// Causes one random fault, or ends one.
void make_mischief(World& world);

/// Ends every fault, and starts every manager that is not running.
void heal(World& world);

}  // namespace weft::test
