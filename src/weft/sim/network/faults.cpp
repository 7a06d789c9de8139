#include <algorithm>
#include <cassert>

#include "weft/sim/network/network.hpp"
#include "weft/sim/network/parts.hpp"

namespace weft::sim {

void Network::unlink(PortRef ref) { parts_->hardware.unplug(parts_->hardware.port(ref)); }

void Network::unlink(NodeIndex node) {
  for (const DevicePort& end : parts_->hardware.device(node).cable_ports()) unlink(end.ref());
}

void Network::relink(PortRef ref) {
  DevicePort& end = parts_->hardware.port(ref);
  if (!end.peer && end.last_peer && !end.last_peer->peer) {
    parts_->hardware.plug(end, *end.last_peer);
  }
}

void Network::relink(NodeIndex node) {
  for (const DevicePort& end : parts_->hardware.device(node).cable_ports()) relink(end.ref());
}

void Network::link(PortRef a, PortRef b) {
  assert(a != b && a.number != 0 && b.number != 0);
  parts_->hardware.plug(parts_->hardware.port(a), parts_->hardware.port(b));
}

void Network::degrade(PortRef ref, wire::LinkRate rate) {
  DevicePort& near = parts_->hardware.port(ref);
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
  parts_->hardware.retrain(near);
}

void Network::impair(const Impairment& everywhere) { parts_->transport.impair_all(everywhere); }

void Network::impair(PortRef ref, const Impairment& impairment) {
  parts_->transport.impair(parts_->hardware.port(ref), impairment);
}

Impairment Network::impairment() const { return parts_->transport.impairment_of_all(); }

Impairment Network::impairment(PortRef ref) const {
  return parts_->transport.impairment_of(port(ref));
}

void Network::raise_errors(PortRef ref, ErrorCounter counter, std::uint64_t count) {
  DevicePort& at = parts_->hardware.port(ref);
  at.count(counter, count);
  if (!at.device->is_switch()) return;
  if (counter == ErrorCounter::link_integrity_errors && count >= at.info.local_phy_errors()) {
    parts_->traps.port_error(at, wire::TrapNumber::link_integrity);
  }
  if (counter == ErrorCounter::buffer_overruns && count >= at.info.overrun_errors()) {
    parts_->traps.port_error(at, wire::TrapNumber::buffer_overrun);
  }
}

void Network::expire_flow_control_watchdog(PortRef ref) {
  DevicePort& at = parts_->hardware.port(ref);
  if (at.device->is_switch()) parts_->traps.port_error(at, wire::TrapNumber::flow_control_watchdog);
  parts_->hardware.retrain(at);
}

void Network::silence(NodeIndex node, bool silent) {
  parts_->hardware.device(node).silent = silent;
}

void Network::power_off(NodeIndex node) {
  Device& off = parts_->hardware.device(node);
  parts_->hardware.power_off(off);
  parts_->traps.forget(off);
  off.silent = false;
}

void Network::power_on(NodeIndex node) { parts_->hardware.power_on(parts_->hardware.device(node)); }

void Network::reboot(NodeIndex node) {
  power_off(node);
  power_on(node);
}

void Network::power_cycle() {
  for (const Device& each : parts_->hardware.devices()) power_off(each.index);
  for (const Device& each : parts_->hardware.devices()) power_on(each.index);
}

void Network::duplicate_guid(NodeIndex original, NodeIndex impostor) {
  const Device& model = device(original);
  Device& copy = parts_->hardware.device(impostor);
  copy.info.set_node_guid(model.info.node_guid());
  for (DevicePort& end : copy.ports) {
    if (end.number < model.ports.size()) end.guid = model.ports[end.number].guid;
    if (copy.is_switch()) end.guid = model.ports[0].guid;
    parts_->hardware.retrain(end);
  }
}

void Network::misroute(NodeIndex node, Lid lid, PortNumber output) {
  constexpr std::size_t kBlock = wire::LinearForwardingTable::kEntries;
  std::vector<PortNumber>& table = parts_->hardware.device(node).unicast_table;
  table.resize(std::max(table.size(), (lid.value / kBlock + 1) * kBlock), wire::kNoRoute);
  table[lid.value] = output;
}

void Network::set_description(NodeIndex node, std::string_view description) {
  Device& renamed = parts_->hardware.device(node);
  renamed.description.set_text(description);
  wire::LocalChangeDetails details;
  details.set_description_changed(true);
  for (DevicePort& endport : renamed.endports()) parts_->traps.local_change(endport, details);
}

void Network::set_system_guid(NodeIndex node, Guid guid) {
  Device& changed = parts_->hardware.device(node);
  changed.info.set_system_guid(guid);
  for (DevicePort& endport : changed.endports()) parts_->traps.system_guid_changed(endport);
}

}  // namespace weft::sim
