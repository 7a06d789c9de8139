#pragma once

#include <set>
#include <string>

#include "whole/world.hpp"

namespace weft::test {

/// Gives a few hosts virtual ports, some of them up, and firmware with any of the plausible habits.
void add_guests(World& world);

/// A hypervisor brings a function up, takes it down, moves or renames it; or a guest toggles it.
void upset_a_guest(World& world);

/// Takes down all but one of the functions that have one GUID.
void end_duplicate_guests(World& world);

/// The functions of a physical port that the hypervisor has up.
std::vector<const sim::Function*> guests_of(const sim::DevicePort& host);
bool has_twin(const World& world, const sim::Function& guest);

/// What is wrong with the virtual ports of these hosts, or nothing: each is Active in just its own
/// tenant, has joined its group, and reaches that tenant's ports.
std::string find_guest_malfunction(World& world, std::span<const fabric::PortRef> hosts);

}  // namespace weft::test
