#include "weft/diag/guests.hpp"

#include <fmt/format.h>

namespace weft::diag {
namespace {

void add_guests(const VirtualAdapter& adapter, PortRef host, std::vector<policy::Party>& guests) {
  for (const VirtualHandle& port : adapter.ports) {
    if (host && port->is_up()) guests.emplace_back(host, port);
  }
}

}  // namespace

GuestState state_of(const VirtualPort& port) {
  if (!port.has_its_guid()) return GuestState::refused;
  return port.is_active() ? GuestState::active : GuestState::waiting;
}

std::string_view name_of(GuestState state) {
  constexpr std::array<std::string_view, kGuestStates> kNames{"active", "waiting", "refused"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::array<std::size_t, kGuestStates> count_guests(const fabric::VirtualAdapters& adapters) {
  std::array<std::size_t, kGuestStates> counts{};
  for (const auto& adapter : adapters) {
    for (const VirtualHandle& port : adapter->ports) {
      if (port->is_up()) ++counts.at(static_cast<std::size_t>(state_of(*port)));
    }
  }
  return counts;
}

std::vector<policy::Party> list_guests(const Topology& topology,
                                       const fabric::VirtualAdapters& adapters) {
  std::vector<policy::Party> guests;
  for (const auto& adapter : adapters) add_guests(*adapter, find_host(topology, *adapter), guests);
  return guests;
}

std::vector<policy::Party> list_guests(const Topology& topology,
                                       const fabric::VirtualAdapters& adapters, PortRef host) {
  std::vector<policy::Party> guests;
  if (const VirtualAdapter* adapter = find_adapter(adapters, topology.port(host).guid))
    add_guests(*adapter, host, guests);
  return guests;
}

tsl::robin_map<Guid, policy::Party> index_guests(const Topology& topology,
                                                 const fabric::VirtualAdapters& adapters) {
  tsl::robin_map<Guid, policy::Party> index;
  for (const policy::Party& each : list_guests(topology, adapters)) {
    if (each.guest->has_its_guid()) index.emplace(each.guest->guid, each);
  }
  return index;
}

std::string name_party(const Topology& topology, const policy::Party& party) {
  const std::string host = topology.name(party.port);
  return party.guest ? fmt::format("{} vport {}", host, party.guest->index) : host;
}

Guid guid_of(const Topology& topology, const policy::Party& party) {
  return party.guest ? party.guest->guid : topology.port(party.port).guid;
}

Lid lid_of(const Topology& topology, const policy::Party& party) {
  if (party.guest && party.guest->needs_lid) return party.guest->lid;
  return party.guest && party.guest->served_lid ? party.guest->served_lid
                                                : topology.port(party.port).lid;
}

}  // namespace weft::diag
