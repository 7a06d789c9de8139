#include <fmt/format.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <map>
#include <set>

#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"

namespace weft::diag {
namespace {

constexpr std::string_view kMendPartitions = "Correct partitions.conf, then run 'weft reload'.";
constexpr std::string_view kMendUnlessMeant =
    "If that is not meant, correct partitions.conf, then run 'weft reload'.";
constexpr std::string_view kMendOrForget =
    "Correct partitions.conf, then run 'weft reload'. If it is meant, run 'weft forget'.";
constexpr std::size_t kMostPartitionsNamed = 8;
/// More hosts than this that have always been set apart in one way are so on purpose.
constexpr std::size_t kMostMistakes = 16;
constexpr std::size_t kUsualMachinesPerOdd = 4;

std::string describe_keys(const policy::PortPolicy& policy, std::span<const PKey> keys) {
  std::vector<std::string> parts;
  for (const PKey key : keys.first(std::min(keys.size(), kMostPartitionsNamed))) {
    parts.push_back(fmt::format("{} as a {} member",
                                policy.policy().partitions.name(partition_of(key)),
                                is_full_member(key) ? "full" : "limited"));
  }
  if (keys.size() > parts.size())
    parts.push_back(fmt::format("{} more", keys.size() - parts.size()));
  return parts.empty() ? "no partition" : fmt::format("{}", fmt::join(parts, " and "));
}

std::vector<Machine> list_running_machines(const Chart& chart) {
  std::vector<Machine> machines = *chart.machines;
  for (Machine& machine : machines)
    std::erase_if(machine, [&](PortRef port) { return !chart.is_in_use(port); });
  std::erase_if(machines, [](const Machine& machine) { return machine.empty(); });
  return machines;
}

/// Enough about a set of machines to tell whether it holds any but a given one.
struct Company {
  const Machine* first = nullptr;
  bool several = false;

  void add(const Machine& machine) {
    several = several || (first != nullptr && first != &machine);
    first = &machine;
  }
  bool has_other_than(const Machine& machine) const {
    return several || (first != nullptr && first != &machine);
  }
};

void report_isolated(const Chart& chart, const policy::PortPolicy& policy,
                     std::vector<PortRef> isolated, const std::set<Guid>& had_company,
                     bool has_spare_hosts, std::vector<Finding>& found) {
  if (has_spare_hosts || isolated.size() > kMostMistakes) {
    const auto others = std::ranges::stable_partition(isolated, [&](PortRef port) {
      return had_company.contains(chart.topology.port(port).guid);
    });
    if (const std::size_t cut_off = isolated.size() - others.size()) {
      const NamedPlace where = name_place(chart, isolated.front());
      found.push_back({FindingKind::isolated_host, Gravity::warning, where,
                       fmt::format("{} can no longer talk to any other host, such as {}.",
                                   count_of(cut_off, "host port"), where.name),
                       std::string(kMendOrForget), true});
    }
    if (others.empty()) return;
    const NamedPlace where = name_place(chart, others.front());
    found.push_back({FindingKind::isolated_host, Gravity::note, where,
                     fmt::format("{} can talk to no other host, such as {}.",
                                 count_of(others.size(), "host port"), where.name),
                     "If that is not meant, give them a partition that has a full member.", true});
    return;
  }
  for (const PortRef port : isolated) {
    const NamedPlace where = name_place(chart, port);
    found.push_back(
        {FindingKind::isolated_host, Gravity::warning, where,
         fmt::format("{} (port GUID {}) can talk to no other host: it is in {}.", where.name,
                     chart.topology.port(port).guid, describe_partitions(policy, port)),
         std::string(kMendPartitions)});
  }
}

/// Hosts that a reload has left with only the servers of a shared partition, such as storage.
void report_demoted(const Chart& chart, const policy::PortPolicy& policy, PortRef manager,
                    const std::set<Guid>& had_company, const std::set<PortRef>& reported,
                    std::vector<Finding>& found) {
  std::vector<PortRef> ports = find_isolated_hosts(chart, policy, manager, Talk::as_full_member);
  std::erase_if(ports, [&](PortRef port) {
    return reported.contains(port) || !chart.is_in_use(port) ||
           !had_company.contains(chart.topology.port(port).guid);
  });
  if (ports.empty()) return;
  const NamedPlace where = name_place(chart, ports.front());
  found.push_back(
      {FindingKind::isolated_host, Gravity::warning, where,
       fmt::format("{} can no longer talk to any other host as a full member, such as {}.",
                   count_of(ports.size(), "host port"), where.name),
       std::string(kMendOrForget), true});
}

/// The one port of a machine whose partitions differ from those that all its others have.
PortRef find_odd_port(const Machine& machine, const policy::PortPolicy& policy) {
  if (machine.size() < 3) return {};
  const auto same = [&](PortRef a, PortRef b) {
    return std::ranges::equal(policy.p_keys(a), policy.p_keys(b));
  };
  const PortRef usual = same(machine[0], machine[1]) ? machine[0] : machine[2];
  const auto differs = [&](PortRef port) { return !same(port, usual); };
  return std::ranges::count_if(machine, differs) == 1 ? *std::ranges::find_if(machine, differs)
                                                      : PortRef{};
}

void report_odd_ports(const Chart& chart, const policy::PortPolicy& policy,
                      const std::vector<Machine>& machines, const std::set<PortRef>& excused,
                      std::vector<Finding>& found) {
  std::vector<Finding> odd;
  for (const Machine& machine : machines) {
    const PortRef port = find_odd_port(machine, policy);
    if (!port || excused.contains(port)) continue;
    const NamedPlace where = name_place(chart, port);
    odd.push_back(
        {FindingKind::odd_partition, Gravity::note, where,
         fmt::format("{} (port GUID {}) is in {}, but the {} other ports of that host are "
                     "in {}.",
                     where.name, chart.topology.port(port).guid, describe_partitions(policy, port),
                     machine.size() - 1,
                     describe_partitions(policy, machine[machine[0] == port ? 1 : 0])),
         std::string(kMendUnlessMeant)});
    if (odd.size() > kMostMistakes) return;
  }
  found.insert(found.end(), odd.begin(), odd.end());
}

/// "node" for "node17", and "r-n" for "r2-n05".
std::string name_stem(const Chart& chart, const Machine& machine) {
  std::string stem(machine_name(chart.topology.node(machine.front().node)));
  std::erase_if(stem, [](char c) { return c >= '0' && c <= '9'; });
  return stem;
}

/// Machines by the P_Keys that their ports have between them, in ascending order.
using MachinesByKeys = std::map<std::vector<PKey>, std::vector<const Machine*>>;

std::vector<PKey> keys_of(const Machine& machine, const policy::PortPolicy& policy) {
  std::vector<PKey> keys;
  for (const PortRef port : machine)
    std::ranges::copy(policy.p_keys(port), std::back_inserter(keys));
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

void report_odd_namesakes(const Chart& chart, const policy::PortPolicy& policy,
                          const MachinesByKeys& namesakes, const std::set<PortRef>& excused,
                          std::vector<Finding>& found) {
  const auto& [usual_keys, usual] = *std::ranges::max_element(
      namesakes, {}, [](const auto& group) { return group.second.size(); });
  std::vector<std::pair<const Machine*, std::span<const PKey>>> odd;
  for (const auto& [keys, machines] : namesakes) {
    if (keys == usual_keys) continue;
    for (const Machine* machine : machines) {
      // A port that is down takes its partitions with it.
      if (machine->size() < usual.front()->size() && std::ranges::includes(usual_keys, keys))
        continue;
      odd.emplace_back(machine, keys);
    }
  }
  if (odd.size() > std::min(kMostMistakes, usual.size() / kUsualMachinesPerOdd)) return;
  const auto name = [&](const Machine& machine) {
    return machine_name(chart.topology.node(machine.front().node));
  };
  const auto is_excused = [&](PortRef port) { return excused.contains(port); };
  for (const auto& [machine, keys] : odd) {
    if (std::ranges::any_of(*machine, is_excused) || find_odd_port(*machine, policy)) continue;
    found.push_back(
        {FindingKind::odd_partition, Gravity::note, name_place(chart, machine->front()),
         fmt::format("{} is in {}, but {} named like it, such as {}, are in {}.", name(*machine),
                     describe_keys(policy, keys), count_of(usual.size(), "host"),
                     name(*usual.front()), describe_keys(policy, usual_keys)),
         std::string(kMendUnlessMeant)});
  }
}

void report_odd_machines(const Chart& chart, const policy::PortPolicy& policy,
                         const std::vector<Machine>& machines, PortRef manager,
                         const std::set<PortRef>& excused, std::vector<Finding>& found) {
  std::map<std::string, MachinesByKeys> by_stem;
  for (const Machine& machine : machines) {
    const std::string stem = name_stem(chart, machine);
    if (stem.empty() || std::ranges::count(machine, manager) != 0) continue;
    by_stem[stem][keys_of(machine, policy)].push_back(&machine);
  }
  for (const auto& [stem, namesakes] : by_stem) {
    report_odd_namesakes(chart, policy, namesakes, excused, found);
  }
}

/// A node GUID in place of a port GUID, or a slip in one, leaves a host out without a word.
void report_unknown_members(const Chart& chart, const policy::Partitions& partitions,
                            const fabric::VirtualAdapters& adapters, std::vector<Finding>& found) {
  tsl::robin_set<Guid> known(2 * chart.topology.endports().size());
  for (const auto& adapter : adapters) {
    for (const VirtualHandle& port : adapter->ports) known.insert(port->guid);
  }
  for (const PortRef port : chart.topology.endports()) known.insert(chart.topology.port(port).guid);
  std::map<Guid, PKey> absent;
  for (const policy::Grant& grant : partitions.grants) {
    if (grant.ports != policy::Ports::one || known.contains(grant.guid)) continue;
    const auto node = chart.topology.find(grant.guid);
    if (!node) {
      absent.emplace(grant.guid, grant.partition);
    } else if (known.insert(grant.guid).second) {
      const NamedPlace where = name_place(chart, {*node, 0});
      found.push_back({FindingKind::unknown_member, Gravity::note, where,
                       fmt::format("The partition {} lists {}, which is the node GUID of {} and "
                                   "not that of a cabled port.",
                                   partitions.name(grant.partition), grant.guid, where.name),
                       "List the port's GUID, which 'weft ports' shows."});
    }
  }
  if (absent.empty()) return;
  const auto& [guid, partition] = *absent.begin();
  found.push_back({FindingKind::unknown_member,
                   Gravity::note,
                   {},
                   fmt::format("The partitions list {} not in the fabric, such as {} in {}.",
                               count_of(absent.size(), "port that is", "ports that are"), guid,
                               partitions.name(partition)),
                   "Unless those hosts are off, check the GUIDs in partitions.conf."});
}

}  // namespace

std::string describe_partitions(const policy::PortPolicy& policy, const policy::Party& party) {
  return describe_keys(policy, policy.p_keys(party));
}

// The manager does not count as company in the default partition, where it is always a full member.
std::vector<PortRef> find_isolated_hosts(const Chart& chart, const policy::PortPolicy& policy,
                                         PortRef manager, Talk talk) {
  const std::vector<Machine>& machines = *chart.machines;
  if (machines.size() <= 1) return {};
  tsl::robin_map<PKey, Company> partners;  // of a port that has this key
  for (const Machine& machine : machines) {
    for (const PortRef port : machine) {
      for (const PKey key : policy.p_keys(port)) {
        partners[as_full_member(key)].add(machine);
        const bool is_by_office = port == manager && partition_of(key) == kDefaultPartition;
        if (is_full_member(key) && !is_by_office) partners[partition_of(key)].add(machine);
      }
    }
  }
  std::vector<PortRef> isolated;
  for (const Machine& machine : machines) {
    const auto has_partner = [&](PKey key) {
      return (talk == Talk::at_all || is_full_member(key)) && partners[key].has_other_than(machine);
    };
    std::ranges::copy_if(machine, std::back_inserter(isolated), [&](PortRef port) {
      return port != manager && std::ranges::none_of(policy.p_keys(port), has_partner);
    });
  }
  return isolated;
}

std::vector<Finding> judge_partitions(const Chart& chart, const policy::PortPolicy& policy,
                                      PortRef manager, const std::set<Guid>& had_company,
                                      bool has_spare_hosts) {
  std::vector<Finding> found;
  const std::vector<Machine> machines = list_running_machines(chart);
  std::vector<PortRef> isolated = find_isolated_hosts(chart, policy, manager, Talk::at_all);
  std::erase_if(isolated, [&](PortRef port) { return !chart.is_in_use(port); });
  report_isolated(chart, policy, isolated, had_company, has_spare_hosts, found);
  std::set<PortRef> excused(isolated.begin(), isolated.end());
  excused.insert(manager);
  if (!had_company.empty()) report_demoted(chart, policy, manager, had_company, excused, found);
  report_odd_ports(chart, policy, machines, excused, found);
  report_odd_machines(chart, policy, machines, manager, excused, found);
  return found;
}

std::vector<Finding> judge_members(const Chart& chart, const policy::Partitions& partitions,
                                   const fabric::VirtualAdapters& adapters) {
  std::vector<Finding> found;
  if (std::ranges::count(partitions.grants, policy::Ports::one, &policy::Grant::ports) != 0)
    report_unknown_members(chart, partitions, adapters, found);
  return found;
}

}  // namespace weft::diag
