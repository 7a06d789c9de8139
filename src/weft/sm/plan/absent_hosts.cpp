#include <algorithm>
#include <map>

#include "weft/sm/plan/found_routes.hpp"
#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

using fabric::Endpoint;

/// The hosts of the previous plan, present or not, as numbered in `now`.
std::vector<Endpoint> former_hosts(const Topology& before, const Topology& now,
                                   const std::vector<bool>& is_spare) {
  std::vector<Endpoint> hosts;
  for (Endpoint host : before.endpoints()) {
    if (!host.is_host || !is_spare[host.lid.value]) continue;
    host.socket = now.find(fabric::place_of(before, host.socket));
    host.endport = {};
    if (host.socket && now.node(host.socket.node).is_switch()) hosts.push_back(host);
  }
  return hosts;
}

/// Where the routes to just one port's LIDs end at an empty socket, which is not that of a lost
/// trunk: that host was last seen there, or else the switch has other hosts.
std::vector<Endpoint> hosts_in_tables(const PlanInput& input, const std::vector<bool>& is_spare) {
  const Topology& found = input.snapshot.topology;
  const PortRef start = found.attachment(input.snapshot.inventory.local);
  if (!start || input.snapshot.inventory.is_idle(start.node)) return {};
  std::map<PortRef, std::vector<Lid>> lids_at;
  for (std::size_t lid = 1; lid <= input.present.of(found.node(start.node).guid).top().value;
       ++lid) {
    if (!is_spare[lid]) continue;
    if (const PortRef end = end_of_route(input.snapshot, input.present, start.node, Lid(lid)))
      lids_at[end].emplace_back(lid);
  }
  const std::size_t range = std::size_t{1} << input.settings.lmc;
  const auto leads_to_host = [&](const fabric::Port& port) {
    return port.peer && found.node(port.peer.node).is_host();
  };
  std::vector<Endpoint> hosts;
  for (const auto& [socket, lids] : lids_at) {
    const bool is_one_range = lids.size() == range && lids.front().value % range == 0 &&
                              lids.back().value - lids.front().value + 1U == range;
    const Guid last_seen = input.cables.far_end(fabric::place_of(found, socket));
    const bool is_remembered = last_seen && !input.cables.switches().contains(last_seen) &&
                               last_seen == input.lids.holder_of(lids.front(), input.settings.lmc);
    if (is_one_range && socket.number != 0 &&
        (is_remembered || std::ranges::any_of(found.ports(socket.node), leads_to_host))) {
      hosts.push_back({socket, lids.front(), input.settings.lmc});
    }
  }
  return hosts;
}

}  // namespace

Topology with_absent_hosts(Topology topology, const PlanInput& input, std::vector<bool> is_spare) {
  if (input.requests.forget_absent_hosts) return topology;
  const std::vector<Endpoint> hosts =
      input.previous ? former_hosts(*input.previous->topology, topology, is_spare)
                     : hosts_in_tables(input, is_spare);
  if (hosts.empty()) return topology;
  fabric::TopologyBuilder builder(std::move(topology));
  for (const Endpoint& host : hosts) {
    const auto first = is_spare.begin() + host.lid.value;
    const auto end = first + (1U << host.lmc);
    const bool is_free = !input.snapshot.topology.port(host.socket).peer &&
                         !input.snapshot.inventory.port(host.socket).is_active();
    if (!is_free || std::find(first, end, false) != end) continue;
    std::fill(first, end, false);
    builder.add_absent_host(host);
  }
  return std::move(builder).build();
}

}  // namespace weft::sm
