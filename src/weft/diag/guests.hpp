#pragma once

// Virtual ports as an operator sees them. Only those that are up are shown.

#include <tsl/robin_map.h>

#include <array>
#include <string>
#include <vector>

#include "weft/policy/port_policy.hpp"

namespace weft::diag {

enum class GuestState : std::uint8_t { active, waiting, refused };
inline constexpr std::size_t kGuestStates = 3;

GuestState state_of(const VirtualPort& port);
std::string_view name_of(GuestState state);

/// By GuestState.
std::array<std::size_t, kGuestStates> count_guests(const fabric::VirtualAdapters& adapters);

std::vector<policy::Party> list_guests(const Topology& topology,
                                       const fabric::VirtualAdapters& adapters);
std::vector<policy::Party> list_guests(const Topology& topology,
                                       const fabric::VirtualAdapters& adapters, PortRef host);

/// Without those that are refused.
tsl::robin_map<Guid, policy::Party> index_guests(const Topology& topology,
                                                 const fabric::VirtualAdapters& adapters);

// These serve for physical ports too.
std::string name_party(const Topology& topology, const policy::Party& party);
Guid guid_of(const Topology& topology, const policy::Party& party);
/// Zero while it waits for one of its own.
Lid lid_of(const Topology& topology, const policy::Party& party);

}  // namespace weft::diag
