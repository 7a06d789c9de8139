#include "whole/mischief.hpp"

#include <algorithm>
#include <array>

#include "whole/guests.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::NodeIndex;
using fabric::PortRef;

// Hands and link training take at least this. A directed SMP cannot tell that its path now leads
// to another node, so no manager could be safe against a cable that jumped.
constexpr Duration kReplugTime = 3s;
constexpr wire::LinkRate kDegradedRate{wire::LinkWidth::x1, wire::LinkSpeed::sdr};

PortRef any_port_of(World& world, NodeIndex node) {
  return {node,
          static_cast<PortNumber>(world.random.between(1, world.topology.node(node).port_count))};
}

NodeIndex any_node(World& world) { return world.random.below(world.real_nodes()); }

/// A port that had a cable at the start.
PortRef any_cable(World& world) {
  for (;;) {
    const PortRef port = any_port_of(world, any_node(world));
    if (world.topology.port(port).peer) return port;
  }
}

sim::Impairment any_impairment(Random& random) {
  return {.loss = random.chance(0.5) ? 0.1 : 0,
          .duplication = random.chance(0.5) ? 0.2 : 0,
          .delay = random.chance(0.5) ? std::chrono::microseconds(random.below(5000)) : 0us};
}

void stop_stray(World& world) {
  if (world.stray && world.stray->was_handed_the_fabric)
    world.complain("widening: a stray manager was handed the fabric");
  world.stray.reset();
}

void upset_a_cable(World& world) {
  sim::Network& network = world.network;
  const PortRef port = any_cable(world);
  const auto note = [&](std::string_view what) {
    world.note(fmt::format("{} {}", what, world.topology.name(port)));
  };
  switch (world.random.below(9)) {
    case 0:
    case 1: note("unlink"); return network.unlink(port);
    case 2:
      world.run_for(kReplugTime);
      note("relink all of");
      return network.relink(port.node);
    case 3: note("degrade"); return network.degrade(port, kDegradedRate);
    case 4:
      note("impair");
      return network.impair(port, world.random.chance(0.3) ? sim::Impairment{.loss = 1}
                                                           : any_impairment(world.random));
    case 5:
      note("errors at");
      return network.raise_errors(port, sim::ErrorCounter::link_integrity_errors, 100);
    case 6: note("watchdog at"); return network.expire_flow_control_watchdog(port);
    default: note("flap");
  }
  for (std::uint64_t flaps = world.random.between(1, 5); flaps > 0; --flaps) {
    network.unlink(port);
    world.run_for(std::chrono::microseconds(world.random.below(50'000)));
    network.relink(port);
    world.run_for(std::chrono::microseconds(world.random.below(50'000)));
  }
}

void move_a_cable(World& world) {
  const auto switches = world.topology.switches();
  const PortRef from = any_cable(world);
  const PortRef to = any_port_of(world, switches[world.random.below(switches.size())]);
  if (from == to) return;
  world.note(fmt::format("move {} to {}", world.topology.name(from), world.topology.name(to)));
  world.network.unlink(from);
  world.network.unlink(to);
  world.run_for(kReplugTime);
  if (!world.network.port(from).peer && !world.network.port(to).peer) world.network.link(from, to);
}

void upset_a_node(World& world) {
  sim::Network& network = world.network;
  const NodeIndex node = any_node(world);
  const auto note = [&](std::string_view what) {
    world.note(fmt::format("{} {}", what, world.topology.name(node)));
  };
  const sim::Device& device = network.device(node);
  if (!device.powered) return note("power on"), network.power_on(node);
  if (device.silent) return note("end the silence of"), network.silence(node, false);
  switch (world.random.below(3)) {
    case 0: note("reboot"); return network.reboot(node);
    case 1: note("power off"); return network.power_off(node);
    default: note("silence"); return network.silence(node);
  }
}

void upset_a_manager(World& world) {
  ManagerHost& host = world.managers[world.random.below(world.managers.size())];
  const auto note = [&](std::string_view what) {
    world.note(fmt::format("{} the manager on {}", what, world.topology.name(host.place)));
  };
  if (!host.manager) return note("start"), host.start();
  switch (world.random.below(6)) {
    case 0:
      note("fill the disk of");
      host.store.full = true;
      return;
    case 1: note("rebalance with"); return host.manager->rebalance();
    case 3:
      note("restart");
      host.kill();
      return host.start();
    case 2: {
      note("stop");
      bool stopped = false;
      host.daemon->resign([&] { stopped = true; });
      world.run_until([&] { return stopped; }, 5s);
      return host.kill();
    }
    default: note("kill"); return host.kill();
  }
}

void drain_or_restore(World& world) {
  const std::vector<ManagerHost*> masters = world.masters();
  if (masters.empty()) return;
  ManagerHost& master = *masters[world.random.below(masters.size())];
  if (!master.manager->drained().empty() && world.random.chance(0.4)) {
    world.note("restore");
    return world.orders.set_drained(master, fabric::Place(*master.manager->drained().begin()),
                                    false);
  }
  PortRef part = any_cable(world);
  if (!world.topology.node(part.node).is_switch()) part = world.topology.port(part).peer;
  if (world.random.chance(0.5)) part.number = 0;
  world.note("drain " + world.topology.name(part));
  world.orders.set_drained(master, {world.network.device(part.node).info.node_guid(), part.number},
                           true);
}

void start_or_stop_stray(World& world) {
  if (world.stray) return world.note("stop the stray manager"), stop_stray(world);
  const PortRef place =
      world.topology.endports()[world.random.below(world.topology.endports().size())];
  if (place.number == 0 || world.hosts_a_manager(place.node) || world.is_impostor(place.node))
    return;
  world.note("start a stray manager on " + world.topology.name(place));
  world.stray.emplace(world.network, world.clock, place);
}

void duplicate_a_guid(World& world) {
  const NodeIndex original = any_node(world);
  const NodeIndex impostor = world.real_nodes();
  if (!world.drawn.has_impostor ||
      world.topology.node(original).type != world.topology.node(impostor).type)
    return;
  world.note(fmt::format("duplicate {}", world.topology.name(original)));
  world.network.duplicate_guid(original, impostor);
  world.network.power_on(impostor);
}

void reload_everywhere(World& world) {
  world.note("reload");
  world.tenants.revise();
  world.deploy_policy(world.all_managers());
}

void upset_everything(World& world) {
  switch (world.random.below(5)) {
    case 0:
      world.note("power cycle");
      world.network.power_cycle();
      break;
    case 1: return reload_everywhere(world);
    case 2:
      world.note("impair everything");
      return world.network.impair(any_impairment(world.random));
    case 3: return start_or_stop_stray(world);
    default: duplicate_a_guid(world);
  }
  const NodeIndex impostor = world.real_nodes();
  if (world.drawn.has_impostor &&
      world.network.device(impostor).info.node_guid() == world.topology.node(impostor).guid) {
    world.network.power_off(impostor);
  }
}

template <class Visit>
void for_each_cable_port(World& world, Visit visit) {
  for (NodeIndex node = 0; node < world.real_nodes(); ++node) {
    for (PortNumber number = 1; number <= world.topology.node(node).port_count; ++number) {
      visit(PortRef{node, number}, world.topology.port({node, number}).peer);
    }
  }
}

void restore_cables(World& world) {
  for_each_cable_port(world, [&](PortRef near, PortRef far) {
    const sim::DevicePort* present = world.network.port(near).peer;
    if (present && present->ref() != far) world.network.unlink(near);
  });
  world.run_for(kReplugTime);
  for_each_cable_port(world, [&](PortRef near, PortRef far) {
    if (far && !world.network.port(near).peer) world.network.link(near, far);
  });
  for_each_cable_port(world, [&](PortRef near, PortRef /*far*/) {
    const sim::DevicePort& port = world.network.port(near);
    if (port.peer && port.cable_rate != port.best_rate && port.cable_rate == kDegradedRate)
      world.network.degrade(near, {});
  });
}

void silence_a_node(World& world) {
  const NodeIndex node =
      world.random.chance(0.7)
          ? world.topology.switches()[world.random.below(world.topology.switches().size())]
          : any_node(world);
  if (world.is_impostor(node)) return;
  const bool silent = !world.network.device(node).silent;
  world.note((silent ? "silence " : "end the silence of ") + world.topology.name(node));
  world.network.silence(node, silent);
}

void keep_a_node_busy(World& world) {
  const NodeIndex node = any_node(world);
  const std::chrono::milliseconds duration(1U << world.random.below(14));
  world.note(fmt::format("{} is Busy for {} ms", world.topology.name(node), duration.count()));
  world.network.make_busy(node, duration);
}

/// Programs on it lose their port, and systemd starts a manager again.
void reload_a_driver(World& world) {
  const NodeIndex node = world.random.chance(0.5)
                             ? world.managers[world.random.below(world.managers.size())].place.node
                             : any_node(world);
  if (!world.network.device(node).powered) return;
  world.note("reload the driver of " + world.topology.name(node));
  if (world.stray && world.stray->place.node == node) stop_stray(world);
  world.network.reload_driver(node);
  world.hosts.start({}, node);
  for (ManagerHost& host : world.managers) {
    if (host.place.node != node || !host.manager) continue;
    host.kill();
    world.run_for(std::chrono::milliseconds(world.random.below(3000)));
    host.start();
  }
}

void replace_a_node(World& world) {
  const NodeIndex node = any_node(world);
  if (world.hosts_a_manager(node) || world.is_replaced(node)) return;
  world.note("replace " + world.topology.name(node));
  if (world.stray && world.stray->place.node == node) stop_stray(world);
  world.network.power_off(node);
  world.run_for(kReplugTime);
  world.network.replace(node, spare_for(world.topology.node(node).guid));
  world.hosts.start({}, node);
}

}  // namespace

void make_mischief(World& world) {
  constexpr std::array kRoughKinds{keep_a_node_busy, keep_a_node_busy, reload_a_driver,
                                   replace_a_node};
  if (world.is_rough && world.random.chance(0.15))
    return kRoughKinds[world.random.below(kRoughKinds.size())](world);
  constexpr std::array kWorstKinds{silence_a_node, silence_a_node, reload_everywhere,
                                   upset_a_manager, duplicate_a_guid};
  if (world.is_harsh && world.random.chance(0.35))
    return kWorstKinds[world.random.below(kWorstKinds.size())](world);
  constexpr std::array kKinds{upset_a_cable,    upset_a_cable,    upset_a_cable,   move_a_cable,
                              upset_a_node,     upset_a_node,     upset_a_manager, upset_a_manager,
                              upset_everything, upset_everything, drain_or_restore};
  kKinds[world.random.below(kKinds.size())](world);
}

void change_tenants(World& world) {
  Random& random = world.operators_random;
  const std::vector<ManagerHost*> masters = world.masters();
  if (masters.empty()) return;
  ManagerHost& master = *masters[random.below(masters.size())];
  if (random.chance(0.1)) {
    world.note("step down on " + world.topology.name(master.place));
    return master.daemon->console().execute({console::Command::Verb::step_down},
                                            [](const console::CommandOutcome&) {});
  }
  // A few ports, so that changes meet.
  constexpr std::size_t kPortsInPlay = 3;
  std::vector<PortRef> hosts;
  std::ranges::copy_if(world.topology.endports(), std::back_inserter(hosts), [&](PortRef port) {
    return port.number != 0 && !world.is_impostor(port.node);
  });
  if (hosts.empty()) return;
  if (!world.hypervisors.empty() && world.guests_random.chance(0.4)) {
    return world.orders.set_member(master, kGuestGuids[random.below(2)],
                                   kRunTimePartitions[random.below(kRunTimePartitions.size())],
                                   random.chance(0.6));
  }
  const PortRef host = hosts[random.below(kPortsInPlay) * hosts.size() / kPortsInPlay];
  world.orders.set_member(master, world.topology.port(host).guid,
                          kRunTimePartitions[random.below(kRunTimePartitions.size())],
                          random.chance(0.6));
}

void end_losses(World& world) {
  world.note("end the losses");
  world.network.impair({});
  for_each_cable_port(world,
                      [&](PortRef near, PortRef /*far*/) { world.network.impair(near, {}); });
}

void heal(World& world) {
  world.note("heal");
  stop_stray(world);
  end_duplicate_guests(world);
  if (world.drawn.has_impostor) world.network.power_off(world.real_nodes());
  for (NodeIndex node = 0; node < world.real_nodes(); ++node) {
    world.network.silence(node, false);
    world.network.power_on(node);
  }
  restore_cables(world);
  for (ManagerHost& host : world.managers) {
    host.store.full = false;
    if (!host.manager) host.start();
    if (world.shares_journal) continue;
    for (const fabric::Place& part : host.manager->drained()) host.drain(part, false);
  }
}

}  // namespace weft::test
