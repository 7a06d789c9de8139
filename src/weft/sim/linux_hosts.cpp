#include "weft/sim/linux_hosts.hpp"

#include <algorithm>
#include <vector>

#include "weft/base/random.hpp"

namespace weft::sim {

void LinuxHosts::start(const HostOptions& options, std::optional<NodeIndex> only) {
  const fabric::Topology& topology = network_.initial_topology();
  std::vector<PortRef> ports;
  for (const PortRef endport : topology.endports()) {
    if (topology.node(endport.node).is_host()) ports.push_back(endport);
  }
  Random random(options.seed);
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (only && ports[index].node != *only) continue;
    // Others in a row, from a random start, so that none comes twice.
    const std::size_t others = ports.size() - 1;
    const std::uint64_t offset = random.below(ports.size());
    std::vector<Guid> neighbours(std::min<std::size_t>(options.paths, others));
    for (std::size_t i = 0; i < neighbours.size(); ++i) {
      neighbours[i] =
          network_.port(ports[(index + 1 + ((offset + i) % others)) % ports.size()]).guid;
    }
    stopped_.erase(ports[index]);
    hosts_.erase(ports[index]);
    hosts_.try_emplace(ports[index], network_.mad_layer(ports[index]), scheduler_, options.ipv6,
                       neighbours);
  }
}

void LinuxHosts::stop(std::optional<NodeIndex> only) {
  for (auto next = hosts_.begin(); next != hosts_.end();) {
    const auto host = next++;
    if (only && host->first.node != *only) continue;
    host->second.shut_down();
    stopped_.insert(hosts_.extract(host));
  }
}

LinuxHosts::Summary LinuxHosts::summary() const {
  Summary sum{.ports = hosts_.size()};
  for (const auto& [port, host] : hosts_) {
    sum.ports_up += host.is_up() ? 1 : 0;
    sum.groups_wanted += host.groups().size();
    for (const auto& [mgid, group] : host.groups()) sum.groups_joined += group.membership ? 1 : 0;
    sum.paths_wanted += host.neighbour_count();
    sum.paths_resolved += host.resolved_neighbours();
  }
  return sum;
}

}  // namespace weft::sim
