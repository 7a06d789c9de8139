#include "weft/sim/network/forwarding.hpp"

#include <tsl/robin_set.h>

#include <algorithm>
#include <bit>

#include "weft/sim/devices/hypervisors.hpp"

namespace weft::sim {
namespace {

using wire::PortState;

constexpr unsigned kHeaderWords = 8;  // LRH, BTH, DETH and ICRC
constexpr unsigned kGlobalHeaderWords = 10;
constexpr std::size_t kInitialPath = wire::Smp::Fields::initial_path.offset / 8;
constexpr std::size_t kReturnPath = wire::Smp::Fields::return_path.offset / 8;

void count_packet(Traffic& traffic, const Envelope& packet) {
  traffic.words +=
      kHeaderWords + (packet.global ? kGlobalHeaderWords : 0) + ((packet.payload_bytes + 3U) / 4);
  ++traffic.packets;
  ++(is_multicast(packet.destination) ? traffic.multicast_packets : traffic.unicast_packets);
}

Outcome drop(Fate fate, DevicePort& port, ErrorCounter counter) {
  port.count(counter);
  return {fate, &port};
}

/// A host behind this port may not claim more than the port's table gives it.
bool may_enter(const DevicePort& port, PKey key) {
  return partition_of(key) && std::ranges::any_of(port.p_keys(), [&](PKey entry) {
           return entry == key || entry == as_full_member(key);
         });
}

Outcome check_data_output(DevicePort& out, PortNumber input, const Envelope& packet) {
  if (out.info.state() != PortState::active) {
    return drop(Fate::link_not_active, out, ErrorCounter::transmit_discards);
  }
  if (out.sl_to_vl(input).entry(packet.sl) >= out.data_lanes()) {
    return drop(Fate::no_lane, out, ErrorCounter::transmit_discards);
  }
  if (packet.payload_bytes > bytes_in(out.info.neighbor_mtu())) {
    return drop(Fate::too_large, out, ErrorCounter::transmit_discards);
  }
  if (out.info.partition_enforcement_outbound() && !out.p_key_admitting(packet.p_key)) {
    return drop(Fate::partition_outbound, out, ErrorCounter::transmit_constraint_errors);
  }
  return {Fate::delivered, &out};
}

Outcome check_data_input(DevicePort& in, const Envelope& packet) {
  // Data from an active neighbour activates an armed port, ahead of the manager.
  if (in.info.state() == PortState::armed) in.info.set_state(PortState::active);
  if (in.info.state() != PortState::active) return {Fate::link_not_active, &in};
  if (in.info.partition_enforcement_inbound() && !may_enter(in, packet.p_key)) {
    return drop(Fate::partition_inbound, in, ErrorCounter::receive_constraint_errors);
  }
  return {Fate::delivered, &in};
}

/// "Delivered" here means to the port at the far end.
Outcome cross_link(DevicePort& out, PortNumber input, const Envelope& packet, Trail& trail) {
  if (!out.peer || !out.link_is_up() || !out.peer->link_is_up()) {
    return drop(Fate::link_down, out, ErrorCounter::transmit_discards);
  }
  if (!packet.is_smp()) {
    const Outcome checked = check_data_output(out, input, packet);
    if (checked.fate != Fate::delivered) return checked;
  }
  trail.push_back(&out);
  count_packet(out.sent, packet);
  count_packet(out.peer->received, packet);
  return packet.is_smp() ? Outcome{Fate::delivered, out.peer} : check_data_input(*out.peer, packet);
}

/// An adapter's virtual ports that are not Down.
auto functions_of(const DevicePort& host) {
  static std::map<wire::VPortIndex, Function> none;
  return std::views::values(host.functions ? host.functions->by_index : none) |
         std::views::filter(
             [](const Function& each) { return each.index != 0 && each.port.link_is_up(); });
}

/// The virtual port of an adapter that a unicast packet is for, or else the physical one.
DevicePort& addressee(DevicePort& host, const Envelope& packet) {
  if (!host.functions || packet.is_smp()) return host;
  DevicePort* chosen = &host;
  for (Function& each : functions_of(host)) {
    const bool is_named = packet.global ? each.port.guid == packet.global->remote_gid.guid
                                        : !each.setup.shares_lid_of;
    if (!is_named || !each.port.owns(packet.destination)) continue;
    if (each.is_active()) return each.port;
    if (!packet.global || !host.index_of(packet.global->remote_gid)) chosen = &each.port;
  }
  return *chosen;
}

bool is_known_as(const DevicePort& endport, const Gid& gid) {
  return endport.index_of(gid) ||
         (gid.guid == wire::kSaGuid && endport.info.has(wire::capability::kIsSm));
}

/// What an adapter's firmware says to a data packet from or to one of its ports.
Fate check_function(const DevicePort& endport, PKey key) {
  const Function* function = endport.function ? endport.function : separate_vport0(endport);
  if (function == nullptr) return Fate::delivered;
  if (!function->is_active()) return Fate::link_not_active;
  return function->port.p_key_admitting(key) ? Fate::delivered : Fate::partition_at_endport;
}

Outcome check_sender(DevicePort& from, const Envelope& packet) {
  if (packet.is_smp()) return {from.function ? Fate::link_not_active : Fate::delivered, &from};
  if (from.function && from.function->needs_grh() && !packet.global)
    return {Fate::wrong_gid, &from};
  const Fate fate = check_function(from, as_full_member(packet.p_key));
  return {fate == Fate::partition_at_endport ? Fate::sender_not_in_partition : fate, &from};
}

Outcome accept(DevicePort& in, const Envelope& packet) {
  DevicePort& endport = in.endport();
  const bool to_group = is_multicast(packet.destination);
  if (!to_group && !endport.owns(packet.destination)) return {Fate::wrong_lid, &in};
  if (packet.is_smp()) return {Fate::delivered, &in};
  if (endport.info.state() < PortState::armed) return {Fate::link_not_active, &endport};
  if (!to_group && packet.global && !is_known_as(endport, packet.global->remote_gid)) {
    return {Fate::wrong_gid, &endport};
  }
  if (const Fate fate = check_function(endport, packet.p_key); fate != Fate::delivered)
    return {fate, &endport};
  if (!endport.p_key_admitting(packet.p_key)) return {Fate::partition_at_endport, &endport};
  if (packet.destination_qp == mad::kGeneralQp && packet.q_key != mad::kGeneralQKey) {
    return {Fate::wrong_q_key, &endport};
  }
  return {Fate::delivered, &in};
}

/// A copy for each port of an adapter that takes it, but for the sender. Returns whether any does.
bool spread_within(DevicePort& host, const DevicePort& sender, const Envelope& packet,
                   std::vector<Outcome>& outcomes) {
  const std::size_t before = outcomes.size();
  const auto offer = [&](DevicePort& port) {
    if (&port != &sender && accept(port, packet).fate == Fate::delivered)
      outcomes.push_back({Fate::delivered, &port});
  };
  offer(host);
  for (Function& each : functions_of(host)) offer(each.port);
  return outcomes.size() != before;
}

Outcome enter_fabric(DevicePort& from, const Envelope& packet, Trail& trail) {
  if (!from.device->is_switch()) return cross_link(from, 0, packet, trail);
  const bool may_send = packet.is_smp() || from.info.state() == PortState::active;
  return {may_send ? Fate::delivered : Fate::link_not_active, &from};
}

/// Follows the directed part of a route from the node of `start`.
Outcome follow_path(DevicePort& start, Packet& packet, Trail& trail, Trail& relays) {
  wire::Smp& smp = packet.mad;
  const std::size_t hops = smp.hop_count();
  Outcome at{Fate::delivered, &start};
  for (std::size_t step = 1; step <= hops && at.fate == Fate::delivered; ++step) {
    Device& device = *at.port->device;
    const PortNumber out =
        smp.bytes[smp.returning() ? kReturnPath + hops + 1 - step : kInitialPath + step];
    // Firmware passes directed SMPs on, so a silent switch does not.
    const bool passes_on = device.is_switch() ? out != 0 && device.has_port(out) && !device.silent
                                              : step == 1 && out == start.number;
    if (!passes_on) return {Fate::bad_directed_route, at.port};
    if (!trail.empty() && device.habits.queues_transit) relays.push_back(at.port);
    at = cross_link(device.ports[out], 0, packet, trail);
    if (!smp.returning()) smp.bytes[kReturnPath + step] = at.port->number;
  }
  smp.set_hop_pointer(static_cast<std::uint8_t>(smp.returning() ? 0 : hops + 1));
  return at;
}

}  // namespace

Outcome forward_unicast(DevicePort& sender, const Envelope& packet, Trail& trail) {
  if (const Outcome sent = check_sender(sender, packet); sent.fate != Fate::delivered) return sent;
  DevicePort& from = sender.physical();
  if (DevicePort& near = addressee(from, packet); near.owns(packet.destination))
    return accept(near, packet);

  Outcome at = enter_fabric(from, packet, trail);
  // Brent's cycle search: the landmark moves up at each power of two.
  const Device* landmark = nullptr;
  for (std::size_t hop = 1; at.fate == Fate::delivered; ++hop) {
    Device& device = *at.port->device;
    if (!device.is_switch()) return accept(addressee(*at.port, packet), packet);
    if (&device == landmark) return {Fate::loop, at.port};
    if (std::has_single_bit(hop)) landmark = &device;

    const PortNumber out = device.output_port(packet.destination);
    if (out == 0) return accept(*at.port, packet);
    if (!device.has_port(out)) {
      return drop(Fate::no_route, *at.port, ErrorCounter::switch_relay_errors);
    }
    at = cross_link(device.ports[out], at.port->number, packet, trail);
  }
  return at;
}

Outcome forward_directed(DevicePort& from, Packet& packet, Trail& trail, Trail& relays) {
  const wire::Smp& smp = packet.mad;
  if (smp.hop_count() > wire::DirectedPath::kMaxHops) return {Fate::bad_directed_route, &from};
  const Lid near_lid = smp.returning() ? smp.dr_dlid() : smp.dr_slid();
  const Lid far_lid = smp.returning() ? smp.dr_slid() : smp.dr_dlid();

  Outcome at{Fate::delivered, &from};
  if (near_lid != kPermissiveLid && packet.destination != kPermissiveLid) {
    at = forward_unicast(from, packet, trail);
    if (at.fate != Fate::delivered) return at;
    if (at.port != &from && !at.port->device->is_switch() && smp.hop_count() != 0) {
      return {Fate::bad_directed_route, at.port};
    }
  }
  if (smp.hop_count() != 0) packet.source = packet.destination = kPermissiveLid;
  at = follow_path(*at.port, packet, trail, relays);
  if (at.fate != Fate::delivered || far_lid == kPermissiveLid) return at;

  DevicePort& last = at.port->endport();
  if (last.owns(far_lid)) return at;
  if (!last.device->is_switch() && &last != &from) return {Fate::bad_directed_route, at.port};
  packet.source = last.info.lid();
  packet.destination = far_lid;
  return forward_unicast(last, packet, trail);
}

std::vector<Outcome> forward_multicast(DevicePort& sender, const Envelope& packet, Trail& trail) {
  if (const Outcome sent = check_sender(sender, packet); sent.fate != Fate::delivered)
    return {sent};
  std::vector<Outcome> outcomes;
  tsl::robin_set<const DevicePort*> entered;
  std::vector<DevicePort*> waiting;
  const auto arrive = [&](Outcome at) {
    if (at.fate != Fate::delivered) {
      outcomes.push_back(at);
    } else if (!at.port->device->is_switch()) {
      if (!spread_within(*at.port, sender, packet, outcomes))
        outcomes.push_back(accept(*at.port, packet));
    } else if (entered.insert(at.port).second) {
      waiting.push_back(at.port);
    } else {
      outcomes.push_back({Fate::loop, at.port});
    }
  };

  if (sender.physical().functions) spread_within(sender.physical(), sender, packet, outcomes);
  arrive(enter_fabric(sender.physical(), packet, trail));
  while (!waiting.empty()) {
    DevicePort& in = *waiting.back();
    waiting.pop_back();
    const std::vector<PortNumber> outputs = in.device->multicast_ports(packet.destination);
    if (outputs.empty()) {
      outcomes.push_back(drop(Fate::no_route, in, ErrorCounter::switch_relay_errors));
    }
    for (const PortNumber number : outputs) {
      DevicePort& out = in.device->ports[number];
      if (&out == &in) continue;
      if (number == 0) {
        outcomes.push_back(accept(out, packet));
      } else {
        arrive(cross_link(out, in.number, packet, trail));
      }
    }
  }
  return outcomes;
}

}  // namespace weft::sim
