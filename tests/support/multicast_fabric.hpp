#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/managed_fabric.hpp"
#include "support/soundness.hpp"
#include "weft/base/text.hpp"
#include "weft/sim/hosts/linux_hosts.hpp"
#include "weft/verify/multicast_verifier.hpp"

namespace weft::test {

/// As the switches forward now.
inline fabric::MulticastTrees trees_in(const sim::Network& network) {
  fabric::MulticastTrees trees;
  for (const fabric::NodeIndex node : network.initial_topology().switches()) {
    const sim::Device& device = network.device(node);
    for (std::size_t i = 0; i < device.multicast_table.size() / device.multicast_positions(); ++i) {
      for (const PortNumber port : device.multicast_ports(fabric::multicast_lid(i))) {
        trees[fabric::multicast_lid(i)].push_back({node, port});
      }
    }
  }
  return trees;
}

/// Empty unless the multicast tables, on the Active links, hold a forwarding loop or close a credit
/// loop that the unicast tables alone do not have.
inline std::string find_multicast_loop(const sim::Network& network) {
  const fabric::MulticastTrees trees = trees_in(network);
  if (trees.empty()) return {};
  fabric::TopologyBuilder builder(network.topology());
  for (const fabric::NodeIndex node : network.initial_topology().switches()) {
    for (unsigned number = 1; number <= builder.draft().node(node).port_count; ++number) {
      const fabric::PortRef port{node, static_cast<PortNumber>(number)};
      if (builder.port(port).peer && network.port_info(port).state() != wire::PortState::active) {
        builder.disconnect(port);
      }
    }
  }
  const fabric::Topology active = std::move(builder).build();
  const fabric::ForwardingTables tables = network.forwarding_tables();
  if (verify::MulticastVerifier(active, tables).judge(active, trees).loop_free()) return {};
  const verify::MulticastVerifier verifier(active, tables,
                                           lanes_in(network, active, std::identity()));
  const verify::MulticastVerdict verdict = verifier.judge(active, trees);
  if (!verdict.forwarding_loops.empty()) {
    return fmt::format("MLID {} has a forwarding loop", verdict.forwarding_loops.front());
  }
  if (verdict.loop_free() || !verifier.judge(active, {}).loop_free()) return {};
  return "multicast closes a credit loop at " + active.name(verdict.credit_loop.front());
}

/// The ports that a packet reaches, sorted, once for each copy.
inline std::vector<sim::HostPort> copies_from(sim::Network& network, sim::HostPort from, Lid mlid,
                                              PKey partition) {
  std::vector<sim::HostPort> reached;
  for (const auto& end :
       network.probe({.from = from, .to = mlid, .partition = partition, .from_vport = from.vport})
           .ends) {
    if (end.fate == sim::Fate::delivered) reached.emplace_back(end.port, end.vport);
  }
  std::ranges::sort(reached);
  return reached;
}

/// The physical ones among them.
inline std::vector<fabric::PortRef> reached_by(sim::Network& network, fabric::PortRef from,
                                               Lid mlid, PKey partition = kDefaultPartition) {
  std::vector<fabric::PortRef> reached;
  for (const sim::HostPort& port : copies_from(network, from, mlid, partition)) {
    if (port.vport == 0) reached.push_back(port);
  }
  return reached;
}

/// Empty if every group's members agree on its MLID, and a packet from any of them reaches all the
/// other receivers of that MLID once. With `exactly`, it must also reach no one else. Every member
/// must be a full member of its partition.
inline std::string find_misdelivery(sim::Network& network, const sim::LinuxHosts& hosts,
                                    bool exactly = true) {
  std::map<Gid, Lid> mlids;
  std::map<Lid, std::set<sim::HostPort>> receivers;
  std::map<std::pair<Lid, sim::HostPort>, PKey> senders;
  for (const auto& [port, host] : hosts.running()) {
    for (const auto& [mgid, group] : host.groups()) {
      if (!group.membership) continue;
      const Lid mlid = group.membership->mlid();
      if (mlids.emplace(mgid, mlid).first->second != mlid) {
        return fmt::format("the members of {} disagree on its MLID", mgid);
      }
      if (fabric::GroupMember{.join_state = group.join_state}.receives())
        receivers[mlid].insert(port);
      senders[{mlid, port}] = group.partition;
    }
  }
  for (const auto& [sender, partition] : senders) {
    const auto [mlid, from] = sender;
    std::vector<sim::HostPort> wanted(receivers[mlid].begin(), receivers[mlid].end());
    std::erase(wanted, from);
    const std::vector<sim::HostPort> reached = copies_from(network, from, mlid, partition);
    if (exactly ? reached == wanted : std::ranges::includes(reached, wanted)) continue;
    std::erase_if(wanted, [&](auto port) { return std::ranges::count(reached, port) != 0; });
    const fabric::Topology& topology = network.initial_topology();
    return fmt::format("a packet for MLID {} from {} reaches {} ports, and misses {}", mlid,
                       topology.name(from), reached.size(),
                       wanted.empty() ? "none" : topology.name(wanted.front()));
  }
  return {};
}

/// A ManagedFabric whose hosts can behave like Linux.
struct MulticastFabric : ManagedFabric {
  using ManagedFabric::ManagedFabric;

  /// Starts the manager if need be, and runs until the tables have followed the groups.
  void settle() {
    if (!host.manager) host.start();
    clock.run_for(std::chrono::milliseconds(100));
    clock.run_until([&] { return host.is_settled(); }, std::chrono::seconds(20));
  }

  /// The ports of the hosts, in order.
  std::vector<fabric::PortRef> host_ports() const {
    std::vector<fabric::PortRef> ports(topology.endports().begin(), topology.endports().end());
    std::erase_if(ports, [&](fabric::PortRef port) { return !topology.node(port.node).is_host(); });
    return ports;
  }

  sim::LinuxHosts hosts{network};
};

}  // namespace weft::test
