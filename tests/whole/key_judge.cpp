#include "whole/key_judge.hpp"

#include <algorithm>

#include "weft/sim/script/reports.hpp"
#include "whole/guests.hpp"

namespace weft::test {
namespace {

bool is_running(const sim::DevicePort& port) {
  if (port.function != nullptr)
    return port.function->is_active() && is_running(*port.function->host);
  return port.peer && port.info.state() == wire::PortState::active &&
         port.peer->info.state() == wire::PortState::active;
}

bool reports_cut_from_partition(const ManagerHost& host, Guid port) {
  return host.daemon && host.manager->tenancy().kept->contains(port) &&
         std::ranges::any_of(host.daemon->open_faults(), [](const fabric::Fault& fault) {
           return fault.text.starts_with("Cutting off ");
         });
}

}  // namespace

std::set<PKey> usable_keys(const sim::DevicePort& port) {
  const sim::DevicePort& gate = *(port.function != nullptr ? *port.function->host : port).peer;
  const bool enforces =
      gate.info.partition_enforcement_inbound() && gate.info.partition_enforcement_outbound();
  std::set<PKey> keys;
  for (const PKey key : port.p_keys()) {
    if (partition_of(key) &&
        (!enforces || std::ranges::count(gate.p_keys(), partition_of(key), partition_of) != 0))
      keys.insert(key);
  }
  return keys;
}

void KeyJudge::judge(fabric::PortRef entry) {
  for (const sim::DevicePort& port : world_.network.device(entry.node).ports) {
    const sim::DevicePort* host = port.device->is_switch() ? port.peer : &port;
    if (host == nullptr || host->device->is_switch()) continue;
    judge_port(*host);
    for (const sim::Function* guest : guests_of(*host)) judge_port(guest->port);
  }
  if (world_.tenants.latest() != 0) judge_pairs();
}

void KeyJudge::judge_pairs() {
  const auto were_ever_together = [&](const Holder& a, const Holder& b) {
    for (std::size_t version = 0; version <= world_.tenants.latest(); ++version) {
      const auto key_of = [&](const Holder& holder) {
        return world_.tenants.key_of(guid_of(holder), version);
      };
      if (key_of(a) == key_of(b)) return true;
    }
    return false;
  };
  for (const PKey key : {PKey(0x8001), PKey(0x8002)}) {
    std::vector<Holder> holders;
    for (const auto& [port, holding] : held_) {
      if (holding.is_running && holding.keys.contains(key) && !world_.is_impostor(port.first.node))
        holders.push_back(port);
    }
    for (const Holder& a : holders) {
      for (const Holder& b : holders) {
        if (a < b && !were_ever_together(a, b) &&
            endports_joined_to(active_topology(world_.network), a.first).contains(b.first)) {
          return world_.complain(fmt::format("widening: {} can talk to {}",
                                             sim::name_of_port(world_.network, a.first),
                                             sim::name_of_port(world_.network, b.first)));
        }
      }
    }
  }
}

void KeyJudge::note_links_down() {
  for (auto& [port, holding] : held_)
    holding.is_running =
        holding.is_running && is_running(port_of(port)) && port_of(port).guid == guid_of(port);
}

std::size_t KeyJudge::count_grants(const sim::DevicePort& port, PKey key) const {
  const Tenants& tenants = world_.tenants;
  std::size_t count = 0;
  for (std::size_t version = tenants.oldest_in_play; version <= tenants.latest(); ++version) {
    if (key == kDefaultPartition || key == tenants.key_of(port.guid, version)) ++count;
  }
  return count;
}

void KeyJudge::judge_port(const sim::DevicePort& port) {
  const Holder holder = port.function != nullptr
                            ? Holder({port.ref(), port.function->index}, port.guid)
                            : Holder(port.ref(), Guid());
  Holding& holding = held_[holder];
  const bool was_running = std::exchange(holding.is_running, is_running(port));
  if (!holding.is_running) return;
  std::set<PKey> keys = usable_keys(port);
  // The policy makes whichever manager is master a full member of the default partition.
  const auto is_managers = [&](const ManagerHost& host) {
    return world_.topology.port(host.place).guid == port.guid;
  };
  if (std::ranges::any_of(world_.managers, is_managers) &&
      keys.erase(as_full_member(kDefaultPartition)) != 0)
    keys.insert(kDefaultPartition);

  const std::string name = sim::name_of_port(world_.network, holder.first);
  for (const PKey key : keys) {
    const auto had_it = [&](const auto& other) {
      return guid_of(other.first) == port.guid && other.second.keys.contains(key);
    };
    const bool is_given = is_run_time_key(key)
                              ? world_.orders.may_gain(port.guid, partition_of(key))
                              : count_grants(port, key) != 0;
    if (!holding.keys.contains(key) && !is_given && std::ranges::none_of(held_, had_it)) {
      world_.complain(fmt::format("widening: {} has gained P_Key {}", name, key));
    }
  }
  const std::size_t in_play = world_.tenants.latest() - world_.tenants.oldest_in_play + 1;
  for (const PKey key : holding.keys) {
    if (was_running && !keys.contains(key) && count_grants(port, key) == in_play &&
        (port.function == nullptr || !has_twin(world_, *port.function)) &&
        std::ranges::none_of(world_.managers, [&](const ManagerHost& host) {
          return reports_cut_from_partition(host, port.guid);
        })) {
      world_.complain(fmt::format("harm: {} has lost P_Key {}", name, key));
    }
  }
  holding.keys = std::move(keys);
}

}  // namespace weft::test
