#include "whole/guests.hpp"

#include <algorithm>

#include "whole/key_judge.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::PortRef;
using sim::HostPort;

// No function is reset, or bound to another guest, faster. A Set cannot say which GUID it is meant
// for, or which table; tests/virtual has the cases where that race is lost.
constexpr Duration kRebindTime = 1s;
constexpr std::array<wire::VPortIndex, 4> kGuestIndexes{1, 2, 7, 130};

std::string name_of(const World& world, HostPort port) {
  return fmt::format("{} vport {}", world.topology.name(port), port.vport);
}

void bring_up(World& world, HostPort port, Guid guid) {
  sim::FunctionSetup setup{guid};
  if (world.guests_random.chance(0.4)) setup.shares_lid_of = 0;
  world.note(fmt::format("bring up {} as {}{}", name_of(world, port), guid,
                         setup.shares_lid_of ? ", shared" : ""));
  world.network.bring_up_vport(port, port.vport, setup);
  if (!world.hosts.running().contains(port)) world.hosts.start_guest(port);
}

void take_down(World& world, HostPort port) {
  world.note("take down " + name_of(world, port));
  world.network.take_down_vport(port, port.vport);
}

HostPort any_slot(World& world) {
  Random& random = world.guests_random;
  return {world.hypervisors[random.below(world.hypervisors.size())],
          kGuestIndexes[random.below(kGuestIndexes.size())]};
}

bool delivers(World& world, HostPort from, HostPort to, PKey partition) {
  const sim::DevicePort& target = world.network.port(to, to.vport);
  return world.network
             .probe({.from = from,
                     .to = target.info.lid(),
                     .partition = partition,
                     .from_vport = from.vport,
                     .to_guid = target.guid})
             .ends.front() == sim::ProbeResult::End{sim::Fate::delivered, to, to.vport};
}

std::string check_guest(World& world, HostPort port) {
  const sim::Function& guest = *world.network.function(port, port.vport);
  const PKey tenant = world.tenants.key_of(guest.setup.guid);
  if (!guest.is_active()) return " is not Active";
  std::set<PKey> keys = usable_keys(guest.port);
  std::erase_if(keys, is_run_time_key);
  if (keys != std::set{tenant, kDefaultPartition})
    return " has other keys than the policy gives it";
  const auto& groups = world.hosts.running().at(port).groups();
  const auto group = groups.find(policy::broadcast_mgid(partition_of(tenant)));
  return group != groups.end() && group->second.membership ? ""
                                                           : " has not joined its tenant's group";
}

}  // namespace

std::vector<const sim::Function*> guests_of(const sim::DevicePort& host) {
  std::vector<const sim::Function*> guests;
  if (host.functions == nullptr) return guests;
  for (const auto& [index, function] : host.functions->by_index) {
    if (index != 0 && function.is_up) guests.push_back(&function);
  }
  return guests;
}

bool has_twin(const World& world, const sim::Function& guest) {
  return std::ranges::any_of(world.hypervisors, [&](PortRef host) {
    return std::ranges::any_of(guests_of(world.network.port(host)),
                               [&](const sim::Function* other) {
                                 return other != &guest && other->setup.guid == guest.setup.guid;
                               });
  });
}

void add_guests(World& world) {
  constexpr std::size_t kMostHypervisors = 4;
  Random& random = world.guests_random;
  std::ranges::copy_if(
      world.topology.endports(), std::back_inserter(world.hypervisors),
      [&](PortRef port) { return port.number != 0 && !world.is_impostor(port.node); });
  random.shuffle(world.hypervisors);
  world.hypervisors.resize(std::min(world.hypervisors.size(), kMostHypervisors));
  for (const PortRef host : world.hypervisors) {
    const sim::Habits habits =
        sim::draw_vport_habits(world.network.device(host.node).habits, random);
    world.note(fmt::format("{}: traps {}, separate vport 0 {}, loses Enable {}",
                           world.topology.name(host), static_cast<int>(habits.vport_traps),
                           habits.has_separate_vport0, habits.loses_vport_enable));
    world.network.set_habits(host.node, habits);
    world.network.equip_for_vports(host);
  }
  for (const Guid guid : kGuestGuids) {
    if (!world.hypervisors.empty() && random.chance(0.7)) bring_up(world, any_slot(world), guid);
  }
}

void upset_a_guest(World& world) {
  if (world.hypervisors.empty()) return;
  Random& random = world.guests_random;
  const HostPort port = any_slot(world);
  const Guid guid = kGuestGuids[random.below(kGuestGuids.size())];
  const sim::Function* present = world.network.function(port, port.vport);
  const std::uint64_t kind = random.below(8);
  if (present != nullptr && present->is_up) {
    if (kind == 0) return world.network.rename_vport(port, port.vport, "renamed\x1b[2J");
    const sim::FunctionSetup setup = present->setup;
    take_down(world, port);
    for (std::uint64_t toggles = kind < 3 ? random.between(1, 20) : 0; toggles > 0; --toggles) {
      world.network.take_down_vport(port, port.vport);
      const bool is_reset = world.network.device(port.node).habits.resets_vport_keys;
      world.run_for(is_reset ? Duration(kRebindTime)
                             : std::chrono::microseconds(random.below(300)));
      world.note("toggle " + name_of(world, port));
      world.network.bring_up_vport(port, port.vport, setup);
      world.run_for(std::chrono::microseconds(random.below(3000)));
    }
    if (kind < 5) return;
  }
  if (present != nullptr) world.run_for(kRebindTime);
  // Mostly a move, and sometimes a duplicate.
  if (const sim::Function* holder = world.network.function_with(guid);
      holder && holder->is_up && random.chance(0.85))
    take_down(world, {holder->host->ref(), holder->index});
  bring_up(world, port, guid);
}

void end_duplicate_guests(World& world) {
  for (const PortRef host : world.hypervisors) {
    for (const sim::Function* guest : guests_of(world.network.port(host))) {
      if (has_twin(world, *guest)) take_down(world, {host, guest->index});
    }
  }
}

std::string find_guest_malfunction(World& world, std::span<const PortRef> hosts) {
  std::vector<HostPort> guests;
  for (const PortRef host : hosts) {
    for (const sim::Function* guest : guests_of(world.network.port(host))) {
      if (has_twin(world, *guest)) continue;
      const HostPort port = guests.emplace_back(host, guest->index);
      if (const std::string wrong = check_guest(world, port); !wrong.empty())
        return name_of(world, port) + wrong;
    }
  }
  std::vector<HostPort> all = guests;
  all.insert(all.end(), hosts.begin(), hosts.end());
  const auto tenant_of = [&](HostPort port) {
    return world.tenants.key_of(world.network.port(port, port.vport).guid);
  };
  for (const HostPort guest : guests) {
    for (const HostPort other : all) {
      const PKey tenant = tenant_of(guest);
      if (other != guest && tenant_of(other) == tenant &&
          !(delivers(world, guest, other, tenant) && delivers(world, other, guest, tenant)))
        return fmt::format("{} and {} cannot talk", name_of(world, guest), name_of(world, other));
    }
  }
  return {};
}

}  // namespace weft::test
