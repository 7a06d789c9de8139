#include <fmt/format.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <map>

#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"

namespace weft::diag {
namespace {

constexpr std::string_view kMendPartitions = "Correct partitions.conf, then run 'weft reload'.";
constexpr std::size_t kMostPartitionsNamed = 8;
/// More hosts than this that are set apart in one way are taken to be set apart on purpose.
constexpr std::size_t kMostMistakes = 16;

/// The ports of one computer.
using Machine = std::vector<PortRef>;

std::vector<Machine> list_machines(const Chart& chart) {
  std::vector<Machine> machines;
  tsl::robin_map<std::string_view, std::size_t> by_name;
  for (const PortRef port : chart.topology.endports()) {
    const fabric::Node& node = chart.topology.node(port.node);
    if (!node.is_host() || chart.facts(port).link > Condition::slow) continue;
    const std::string_view name = machine_name(node);
    const std::size_t index =
        name.empty() ? machines.size() : by_name.try_emplace(name, machines.size()).first->second;
    if (index == machines.size()) machines.emplace_back();
    machines[index].push_back(port);
  }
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

/// The ports that can talk to no other machine. The manager does not count as company in the
/// default partition, where it is always a full member.
std::vector<PortRef> find_isolated(const std::vector<Machine>& machines,
                                   const policy::PortPolicy& policy, PortRef manager) {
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
    const auto has_partner = [&](PKey key) { return partners[key].has_other_than(machine); };
    std::ranges::copy_if(machine, std::back_inserter(isolated), [&](PortRef port) {
      return port != manager && std::ranges::none_of(policy.p_keys(port), has_partner);
    });
  }
  return isolated;
}

void report_isolated(const Chart& chart, const policy::PortPolicy& policy,
                     const std::vector<PortRef>& isolated, std::vector<Finding>& found) {
  if (isolated.size() > kMostMistakes) {
    const NamedPlace where = name_place(chart, isolated.front());
    found.push_back({FindingKind::isolated_host, Gravity::note, where,
                     fmt::format("{} can talk to no other host, such as {}.",
                                 count_of(isolated.size(), "host port"), where.name),
                     "If that is not meant, give them a partition that has a full member."});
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
         "If that is not meant, correct partitions.conf, then run 'weft reload'."});
    if (odd.size() > kMostMistakes) return;
  }
  found.insert(found.end(), odd.begin(), odd.end());
}

/// A node GUID in place of a port GUID, or a slip in one, leaves a host out without a word.
void report_unknown_members(const Chart& chart, const policy::Partitions& partitions,
                            std::vector<Finding>& found) {
  tsl::robin_set<Guid> known;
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

std::string describe_partitions(const policy::PortPolicy& policy, PortRef endport) {
  const std::span<const PKey> keys = policy.p_keys(endport);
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

std::vector<Finding> judge_partitions(const Chart& chart, const policy::PortPolicy& policy,
                                      PortRef manager) {
  std::vector<Finding> found;
  const std::vector<Machine> machines = list_machines(chart);
  std::vector<PortRef> isolated;
  if (machines.size() > 1) isolated = find_isolated(machines, policy, manager);
  report_isolated(chart, policy, isolated, found);
  std::set<PortRef> excused(isolated.begin(), isolated.end());
  excused.insert(manager);
  report_odd_ports(chart, policy, machines, excused, found);
  report_unknown_members(chart, policy.policy().partitions, found);
  return found;
}

}  // namespace weft::diag
