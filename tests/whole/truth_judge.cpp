#include "whole/truth_judge.hpp"

#include <algorithm>

#include "support/soundness.hpp"
#include "whole/guests.hpp"
#include "whole/key_judge.hpp"

namespace weft::test {
namespace {

using fabric::PortRef;

bool is_drained(const World& world, const ManagerHost& master, PortRef ref) {
  const Guid guid = world.network.device(ref.node).info.node_guid();
  return master.manager->drained().contains({guid, ref.number}) ||
         master.manager->drained().contains({guid, 0});
}

/// A switch that passes for another can look just like a cable from that one to itself.
std::set<PortRef> endports_around(const World& world, const ManagerHost& master,
                                  bool only_answering = false) {
  fabric::TopologyBuilder builder(world.network.topology());
  for (fabric::NodeIndex node = 0; node < world.topology.nodes().size(); ++node) {
    if (!world.is_impostor(node) && !(only_answering && world.network.device(node).silent))
      continue;
    for (PortNumber number = 1; number <= world.topology.node(node).port_count; ++number)
      builder.disconnect({node, number});
  }
  return endports_joined_to(std::move(builder).build(), master.place);
}

/// The end ports that are cabled to the master, and are able to talk.
std::vector<PortRef> hosts_around(const World& world, const std::set<PortRef>& joined) {
  std::vector<PortRef> hosts;
  std::ranges::copy_if(joined, std::back_inserter(hosts), [&](PortRef port) {
    return port.number != 0 && !world.network.device(port.node).silent;
  });
  return hosts;
}

std::string check_host(World& world, const ManagerHost& master, PortRef ref) {
  const sim::DevicePort& port = world.network.port(ref);
  const std::string name = world.topology.name(ref);
  if (port.info.state() != wire::PortState::active) return name + " is not Active";
  const PKey tenant = world.tenants.key_of(port.guid);
  std::set<PKey> keys = usable_keys(port);
  std::erase_if(keys, is_run_time_key);
  if (keys != std::set{tenant, ref == master.place ? as_full_member(kDefaultPartition)
                                                   : kDefaultPartition}) {
    return name + " has other keys than the policy gives it";
  }
  const auto host = world.hosts.running().find(ref);
  if (host == world.hosts.running().end()) return {};
  const auto group = host->second.groups().find(policy::broadcast_mgid(partition_of(tenant)));
  const bool has_joined = group != host->second.groups().end() && group->second.membership;
  return has_joined ? "" : name + " has not joined its tenant's group";
}

/// By unicast, and by the tenant's broadcast group.
std::string check_reach(World& world, PortRef from, std::span<const PortRef> hosts) {
  const PKey tenant = world.tenants.key_of(world.network.port(from).guid);
  const auto mlid_of = [&](PortRef port) {
    const auto host = world.hosts.running().find(port);
    return host == world.hosts.running().end()
               ? Lid()
               : host->second.groups()
                     .at(policy::broadcast_mgid(partition_of(tenant)))
                     .membership->mlid();
  };
  std::vector<PortRef> listeners;
  if (mlid_of(from)) listeners = reached_by(world.network, from, mlid_of(from), tenant);
  for (const PortRef to : hosts) {
    if (to == from || world.tenants.key_of(world.network.port(to).guid) != tenant) continue;
    const sim::ProbeResult::End end =
        world.network.probe({from, world.network.port_info(to).lid(), tenant}).ends.front();
    const bool is_heard = !mlid_of(from) || !mlid_of(to) || std::ranges::count(listeners, to) == 1;
    if (end == sim::ProbeResult::End{sim::Fate::delivered, to} && is_heard) continue;
    return fmt::format("{} from {} does not reach {}", is_heard ? "unicast" : "multicast",
                       world.topology.name(from), world.topology.name(to));
  }
  return {};
}

std::string find_missing_trunk(const World& world, const ManagerHost& master,
                               fabric::NodeIndex node) {
  for (const sim::DevicePort& port : world.network.device(node).ports) {
    const PortRef far = world.topology.port(port.ref()).peer;
    if (!far || !world.topology.node(far.node).is_switch() || world.is_impostor(far.node)) continue;
    const bool is_missing = !port.peer && !world.network.port(far).peer &&
                            port.last_peer == &world.network.port(far) &&
                            world.network.port(far).last_peer == &port;
    if (is_missing && !is_drained(world, master, port.ref()) && !is_drained(world, master, far)) {
      return "there is no cable at " + world.topology.name(port.ref());
    }
  }
  return {};
}

}  // namespace

std::string find_malfunction(World& world, const ManagerHost& master) {
  const std::vector<PortRef> hosts = hosts_around(world, endports_around(world, master));
  for (const PortRef host : hosts) {
    if (std::string wrong = check_host(world, master, host); !wrong.empty()) return wrong;
  }
  for (const PortRef host : hosts) {
    if (std::string wrong = check_reach(world, host, hosts); !wrong.empty()) return wrong;
  }
  return find_guest_malfunction(world, hosts);
}

std::string find_trouble(World& world, const ManagerHost& master, bool has_seen_all,
                         bool boots_are_over) {
  const std::set<PortRef> joined = endports_around(world, master);
  const std::set<PortRef> answering = endports_around(world, master, true);
  bool is_waiting = false;
  for (const PortRef port : joined) {
    const sim::Device& device = world.network.device(port.node);
    // Behind a silent switch no manager can see it, and that switch is judged below.
    if (world.stray && world.stray->place == port && answering.contains(port) && !device.silent)
      return "a stray manager stands by";
    if (port.number != 0) continue;
    // On a link that has never been Active, a silent switch looks just like a host that is booting.
    const auto is_running_trunk = [&](const sim::DevicePort& each) {
      return each.peer && answering.contains({each.peer->device->index, 0}) &&
             each.info.state() == wire::PortState::active;
    };
    if (device.silent && (boots_are_over || std::ranges::any_of(device.ports, is_running_trunk)))
      return world.topology.name(port) + " is silent";
    is_waiting = is_waiting || device.silent;
    std::string missing = has_seen_all ? find_missing_trunk(world, master, port.node) : "";
    if (!missing.empty()) return missing;
  }
  return is_waiting ? "" : find_malfunction(world, master);
}

std::string find_warning(const World& world, const ManagerHost& host) {
  const auto view = host.daemon->console().board().view();
  if (view->is_healthy()) return {};
  bool is_only_slow = false;
  for (const diag::Finding& finding : *view->findings) {
    if (finding.gravity == diag::Gravity::note) break;
    is_only_slow = world.drawn.has_mixed_rates && finding.kind == diag::FindingKind::slow_link;
    if (!is_only_slow) return finding.text;
  }
  return is_only_slow ? "" : "it is not at work";
}

}  // namespace weft::test
