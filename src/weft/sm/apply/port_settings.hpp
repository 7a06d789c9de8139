#pragma once

// What each port's PortInfo should hold. These functions send nothing.

#include <array>

#include "weft/fabric/inventory.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/sm/settings.hpp"

namespace weft::sm {

/// `info` as a Set that changes nothing. A PortInfo must never be echoed: several of its fields
/// read as a state but are written as a command.
wire::PortInfo neutral(wire::PortInfo info);

/// `neutral(present)` with the LIDs, keys, link parameters and timeouts that the port should have,
/// but for what it has refused.
wire::PortInfo wanted_port_info(const wire::PortInfo& present, PortRef ref, const Plan& plan,
                                const Inventory& inventory, const Settings& settings);

/// `wanted` with the fields of one optional setting as they are in `present`.
wire::PortInfo without(fabric::Extra extra, wire::PortInfo wanted, const wire::PortInfo& present,
                       PortRef ref);

inline constexpr std::array kExtrasOfPortInfo{
    fabric::Extra::extended_modifier, fabric::Extra::rates,      fabric::Extra::lifetimes,
    fabric::Extra::error_thresholds,  fabric::Extra::high_limit, fabric::Extra::port0_link};

/// The attribute modifier for a Set of this port's PortInfo.
std::uint32_t set_modifier(const Inventory& inventory, PortRef ref);

/// Whether the MTU or the number of lanes differ.
bool changes_link(const wire::PortInfo& present, const wire::PortInfo& wanted);

/// A digest of the settings of both, or 0 if the port already has what is wanted.
std::uint64_t difference(const wire::PortInfo& present, const wire::PortInfo& wanted);

/// The lanes that a link has once wanted_port_info() has been written to its ends.
wire::DataLanes agreed_lanes(const wire::PortInfo& near, const wire::PortInfo& far,
                             wire::DataLanes limit);

}  // namespace weft::sm
