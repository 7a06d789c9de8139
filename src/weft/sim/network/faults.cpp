#include <algorithm>
#include <cassert>

#include "weft/sim/network/network.hpp"

namespace weft::sim {

void Network::unlink(NodeIndex node) {
  for (const DevicePort& end : hardware_.device(node).cable_ports()) unlink(end.ref());
}

void Network::relink(PortRef ref) {
  DevicePort& end = hardware_.port(ref);
  if (!end.peer && end.last_peer && !end.last_peer->peer) {
    hardware_.plug(end, *end.last_peer);
  }
}

void Network::relink(NodeIndex node) {
  for (const DevicePort& end : hardware_.device(node).cable_ports()) relink(end.ref());
}

void Network::link(PortRef a, PortRef b) {
  assert(a != b && a.number != 0 && b.number != 0);
  hardware_.plug(hardware_.port(a), hardware_.port(b));
}

void Network::degrade(PortRef ref, wire::LinkRate rate) {
  DevicePort& near = hardware_.port(ref);
  for (DevicePort* end : {&near, near.peer}) {
    if (!end) continue;
    end->cable_rate = end->best_rate;
    if (rate.speed != wire::LinkSpeed::unknown) {
      end->cable_rate.speed = std::min(rate.speed, end->best_rate.speed);
    }
    if (lanes_in(rate.width) != 0 && lanes_in(rate.width) < lanes_in(end->best_rate.width)) {
      end->cable_rate.width = rate.width;
    }
  }
  hardware_.retrain(near);
}

void Network::impair(PortRef ref, const Impairment& impairment) {
  transport_.impair(hardware_.port(ref), impairment);
}

void Network::raise_errors(PortRef ref, ErrorCounter counter, std::uint64_t count) {
  DevicePort& at = hardware_.port(ref);
  at.count(counter, count);
  if (!at.device->is_switch()) return;
  if (counter == ErrorCounter::link_integrity_errors && count >= at.info.local_phy_errors()) {
    traps_.port_error(at, wire::TrapNumber::link_integrity);
  }
  if (counter == ErrorCounter::buffer_overruns && count >= at.info.overrun_errors()) {
    traps_.port_error(at, wire::TrapNumber::buffer_overrun);
  }
}

void Network::expire_flow_control_watchdog(PortRef ref) {
  DevicePort& at = hardware_.port(ref);
  if (at.device->is_switch()) traps_.port_error(at, wire::TrapNumber::flow_control_watchdog);
  hardware_.retrain(at);
}

void Network::power_off(NodeIndex node) {
  Device& off = hardware_.device(node);
  hardware_.power_off(off);
  for (DevicePort& port : off.endports()) hypervisors_.reset(port);
  traps_.forget(off);
  off.silent = false;
}

void Network::reboot(NodeIndex node) {
  power_off(node);
  power_on(node);
}

void Network::power_cycle() {
  for (const Device& each : hardware_.devices()) power_off(each.index);
  for (const Device& each : hardware_.devices()) power_on(each.index);
}

void Network::duplicate_guid(NodeIndex original, NodeIndex impostor) {
  const Device& model = device(original);
  Device& copy = hardware_.device(impostor);
  copy.info.set_node_guid(model.info.node_guid());
  for (DevicePort& end : copy.ports) {
    if (end.number < model.ports.size()) end.guid = model.ports[end.number].guid;
    if (copy.is_switch()) end.guid = model.ports[0].guid;
    hardware_.retrain(end);
  }
}

void Network::replace(NodeIndex node, Guid guid) {
  power_off(node);
  Device& fresh = hardware_.device(node);
  fresh.info.set_node_guid(guid);
  fresh.info.set_system_guid(guid);
  for (DevicePort& end : fresh.ports)
    end.guid = Guid(guid.value + (fresh.is_switch() ? 0 : end.number));
  power_on(node);
}

void Network::misroute(NodeIndex node, Lid lid, PortNumber output) {
  constexpr std::size_t kBlock = wire::LinearForwardingTable::kEntries;
  std::vector<PortNumber>& table = hardware_.device(node).unicast_table;
  table.resize(std::max(table.size(), (lid.value / kBlock + 1) * kBlock), wire::kNoRoute);
  table[lid.value] = output;
}

void Network::set_description(NodeIndex node, std::string_view description) {
  Device& renamed = hardware_.device(node);
  renamed.description.set_text(description);
  wire::LocalChangeDetails details;
  details.set_description_changed(true);
  for (DevicePort& endport : renamed.endports()) traps_.local_change(endport, details);
}

void Network::set_system_guid(NodeIndex node, Guid guid) {
  Device& changed = hardware_.device(node);
  changed.info.set_system_guid(guid);
  for (DevicePort& endport : changed.endports()) traps_.system_guid_changed(endport);
}

}  // namespace weft::sim
