#include "weft/sim/hosts/linux_hosts.hpp"

#include <algorithm>

#include "weft/base/random.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t kFirstBoots = 1000;
constexpr std::size_t kLaterBoots = 16;

}  // namespace

void LinuxHosts::start(const HostOptions& options, std::optional<NodeIndex> only) {
  const Topology& topology = network_.initial_topology();
  std::vector<PortRef> ports;
  std::vector<Guid> guids;
  for (const PortRef endport : topology.endports()) {
    if (!topology.node(endport.node).is_host()) continue;
    ports.push_back(endport);
    guids.push_back(network_.port(endport).guid);
  }
  std::erase_if(to_boot_, [&](const Boot& each) { return !only || each.port.node == *only; });
  Random random(options.seed);
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (only && ports[index].node != *only) continue;
    // Others in a row, from a random start, so that none comes twice.
    const std::size_t others = ports.size() - 1;
    const std::uint64_t offset = random.below(ports.size());
    std::vector<Guid> neighbours(std::min<std::size_t>(options.paths, others));
    for (std::size_t i = 0; i < neighbours.size(); ++i) {
      neighbours[i] = guids[(index + 1 + ((offset + i) % others)) % ports.size()];
    }
    queue({ports[index], options.ipv6, std::move(neighbours)});
    if (const Functions* functions = network_.port(ports[index]).functions) {
      for (const auto& [vport, function] : functions->by_index) {
        if (vport != 0) queue({{ports[index], vport}, options.ipv6});
      }
    }
  }
  boot(kFirstBoots);
}

void LinuxHosts::start_guest(HostPort port, const HostOptions& options) {
  queue({port, options.ipv6});
  boot(kLaterBoots);
}

void LinuxHosts::stop_guest(HostPort port) {
  if (!hosts_.contains(port)) return;
  hosts_.at(port).shut_down();
  stopped_.insert(hosts_.extract(port));
}

void LinuxHosts::queue(Boot next) {
  stopped_.erase(next.port);
  hosts_.erase(next.port);
  to_boot_.push_back(std::move(next));
}

void LinuxHosts::boot(std::size_t most) {
  for (; most > 0 && !to_boot_.empty(); --most, to_boot_.pop_front()) {
    const auto& [port, ipv6, neighbours] = to_boot_.front();
    hosts_.try_emplace(port, network_.mad_layer(port, port.vport), network_.host_scheduler(), ipv6,
                       neighbours);
  }
  if (!to_boot_.empty()) start_timer_.start({}, [this] { boot(kLaterBoots); });
}

void LinuxHosts::stop(std::optional<NodeIndex> only) {
  std::erase_if(to_boot_, [&](const Boot& each) { return !only || each.port.node == *only; });
  for (auto next = hosts_.begin(); next != hosts_.end();) {
    const auto host = next++;
    if (only && host->first.node != *only) continue;
    host->second.shut_down();
    stopped_.insert(hosts_.extract(host));
  }
}

LinuxHosts::Summary LinuxHosts::summary() const {
  Summary sum{.ports = to_boot_.size()};
  for (const auto& [port, host] : hosts_) {
    if (port.vport != 0 && !network_.function(port, port.vport)->is_up) continue;
    ++sum.ports;
    sum.ports_up += host.is_up() ? 1 : 0;
    sum.groups_wanted += host.groups().size();
    bool is_troubled = !host.is_up();
    for (const auto& [mgid, group] : host.groups()) {
      sum.groups_joined += group.membership ? 1 : 0;
      is_troubled = is_troubled || group.failure;
    }
    if (is_troubled) sum.troubled.push_back(port);
    sum.paths_wanted += host.neighbour_count();
    sum.paths_resolved += host.resolved_neighbours();
  }
  return sum;
}

}  // namespace weft::sim
