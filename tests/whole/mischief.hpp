#pragma once

#include "whole/world.hpp"

namespace weft::test {

/// One fault of a cable, a node or a manager, or one act of the operator. Some take time.
void make_mischief(World& world);

/// The operator adds a port to a run-time partition, removes one, or has the master step down.
void change_tenants(World& world);

/// MADs are no longer lost, repeated or delayed.
void end_losses(World& world);

/// Puts all cables, nodes and managers back as they were.
void heal(World& world);

}  // namespace weft::test
