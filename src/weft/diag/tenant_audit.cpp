#include "weft/diag/tenant_audit.hpp"

#include <algorithm>

#include "weft/diag/guests.hpp"

namespace weft::diag {
namespace {

std::vector<PKey> tenant_partitions_of(const policy::PortPolicy& policy, const Machine& machine) {
  std::set<PKey> partitions;
  for (const PortRef port : machine) {
    for (const PKey key : policy.p_keys(port)) partitions.insert(partition_of(key));
  }
  partitions.erase(kDefaultPartition);
  return {partitions.begin(), partitions.end()};
}

}  // namespace

Companions find_company(const Chart& chart, const policy::PortPolicy& policy,
                        const fabric::VirtualAdapters& adapters,
                        std::span<const policy::Party> ports) {
  std::vector<policy::Party> others = list_guests(chart.topology, adapters);
  others.insert(others.begin(), chart.topology.endports().begin(), chart.topology.endports().end());
  Companions company;
  for (const policy::Party& other : others) {
    if (other.port.number == 0 || std::ranges::count(ports, other) != 0) continue;
    for (const policy::Party& port : ports) {
      for (const PKey key : policy.shared_p_keys(port, other)) {
        std::vector<policy::Party>& listed = company[partition_of(key)];
        if (listed.empty() || listed.back() != other) listed.push_back(other);
      }
    }
  }
  return company;
}

Overlaps find_overlaps(const Chart& chart, const policy::PortPolicy& policy) {
  // Computers with the same partitions are judged together.
  std::map<std::vector<PKey>, std::vector<PortRef>> alike;
  for (const Machine& machine : *chart.machines)
    alike[tenant_partitions_of(policy, machine)].push_back(machine.front());
  std::map<PKey, std::vector<std::size_t>> holders;
  for (std::size_t number = 0; const auto& [partitions, machines] : alike) {
    for (const PKey partition : partitions) holders[partition].push_back(number);
    ++number;
  }

  Overlaps found;
  std::vector<Bridge>& bridges = found.bridges;
  for (const auto& [partitions, machines] : alike) {
    // They bridge nothing if their partitions nest, each within the next larger.
    std::vector<PKey> by_size = partitions;
    std::ranges::stable_sort(by_size, {}, [&](PKey key) { return holders.at(key).size(); });
    const auto odd = std::ranges::adjacent_find(by_size, [&](PKey smaller, PKey larger) {
      return !std::ranges::includes(holders.at(larger), holders.at(smaller));
    });
    for (auto inner = by_size.begin(); inner != odd && inner + 1 != by_size.end(); ++inner)
      found.nested[*(inner + 1)].insert(*inner);
    if (odd == by_size.end()) continue;
    for (const PortRef port : machines) bridges.push_back({port, std::minmax(*odd, *(odd + 1))});
  }
  std::ranges::sort(bridges, {}, &Bridge::port);
  return found;
}

}  // namespace weft::diag
