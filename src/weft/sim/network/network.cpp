#include "weft/sim/network/network.hpp"

#include <tsl/robin_set.h>

#include <algorithm>
#include <cassert>

#include "weft/sim/devices/hardware_info.hpp"
#include "weft/sim/devices/performance_agent.hpp"

namespace weft::sim {

Network::Network(const Topology& topology, mad::Scheduler& scheduler, const NetworkOptions& options)
    : initial_topology_(topology),
      options_(options),
      paced_(scheduler),
      host_scheduler_(options.real_time ? paced_ : scheduler),
      transport_(scheduler, options, *this),
      traps_(scheduler, transport_),
      hardware_(topology, scheduler, options, [this](DevicePort& port) { on_link_change(port); }),
      hypervisors_(traps_, std::bind_front(&Network::announce_port_event, this)),
      subnet_agents_(hardware_, hypervisors_, transport_, traps_, options) {
  observe_sets([this](PortRef entry, const wire::Smp& request) { on_set(entry, request); });
}

void Network::on_link_change(DevicePort& port) {
  if (port.device->is_switch()) {
    traps_.link_state_changed(*port.device);
  } else {
    hypervisors_.follow(port);
    announce_port_event(port, false);
  }
}

void Network::on_set(PortRef entry, const wire::Smp& request) {
  Device& device = hardware_.device(entry.node);
  if (device.is_switch()) return;
  if (request.attribute_id() != wire::PortInfo::kId) {
    announce_port_event(hardware_.port(entry), false);
    return;
  }
  const auto number = static_cast<PortNumber>(request.attribute_modifier());
  DevicePort& written = device.ports[number != 0 ? number : entry.number];
  hypervisors_.follow(written);
  announce_port_event(written,
                      device.caps.client_reregistration &&
                          wire::decode<wire::PortInfo>(request.data()).client_reregister());
}

void Network::announce_port_event(const DevicePort& endport, bool reregister) {
  const auto layer = mad_layers_.find(&endport);
  if (layer != mad_layers_.end()) layer->second.announce_port_event(reregister);
}

void Network::on_arrival(DevicePort& entry, const Packet& packet) {
  const wire::Smp& mad = packet.mad;
  if (!entry.device->powered || entry.device->silent) return;
  if (mad.base_version() != wire::kBaseVersion) return;
  if (packet.is_smp() ? subnet_agents_.take(entry, packet)
                      : packet.destination_qp != mad::kGeneralQp) {
    return;
  }

  DevicePort& endport = entry.endport();
  const bool wants_answer = mad.method() == wire::Method::get || mad.method() == wire::Method::set;
  if (wants_answer && mad.mgmt_class() == wire::MgmtClass::performance && !endport.function) {
    transport_.transmit(endport, answer_performance_request(endport, packet));
    return;
  }
  if (const std::optional<Packet> response = answer_vendor_request(endport, packet))
    return transport_.transmit(endport, *response);
  const auto layer = mad_layers_.find(&endport);
  const bool is_claimed = layer != mad_layers_.end() && layer->second.receive(packet);
  if (!is_claimed && wants_answer) {
    transport_.transmit(endport, response_to(endport, packet, wire::Status::unsupported_attribute));
  }
}

void Network::on_drop(const Outcome& outcome, const Envelope& packet) {
  switch (outcome.fate) {
    case Fate::partition_inbound:
    case Fate::partition_outbound:
    case Fate::partition_at_endport: traps_.bad_p_key(*outcome.port, packet); break;
    case Fate::wrong_q_key: traps_.bad_q_key(outcome.port->endport(), packet); break;
    default: break;
  }
}

MadLayer& Network::mad_layer(PortRef endport, wire::VPortIndex vport) {
  assert(device(endport.node).has_port(endport.number) && port(endport).is_endport());
  DevicePort& opened = mutable_port(endport, vport);
  return mad_layers_
      .try_emplace(&opened, opened, host_scheduler_, transport_, traps_, options_.limits_requests)
      .first->second;
}

const Function* Network::function_with(Guid guid) const {
  const auto rank = [](const Function& each) { return std::pair(each.is_active(), each.is_up); };
  const Function* best = nullptr;
  for (const PortRef endport : initial_topology_.endports()) {
    if (!port(endport).functions) continue;
    for (const auto& [index, each] : port(endport).functions->by_index) {
      if (guid && each.setup.guid == guid && (!best || rank(each) > rank(*best))) best = &each;
    }
  }
  return best;
}

void Network::set_port_caps(PortRef ref, wire::Mtu mtu, wire::DataLanes lanes) {
  wire::PortInfo& info = hardware_.port(ref).info;
  info.set_mtu_cap(mtu);
  info.set_neighbor_mtu(mtu);
  info.set_vl_cap(lanes);
  info.set_operational_vls(lanes);
}

Topology Network::topology() const {
  fabric::TopologyBuilder builder;
  for (const Device& each : hardware_.devices()) {
    fabric::Node node = initial_topology_.node(each.index);
    node.description = each.description.text();
    builder.add_node(std::move(node));
  }
  for (const Device& each : hardware_.devices()) {
    for (const DevicePort& end : each.cable_ports()) {
      if (end.link_is_up() && end.ref() < end.peer->ref()) {
        builder.connect(end.ref(), end.peer->ref(), end.rate);
      }
    }
    for (const DevicePort& endport : each.endports()) {
      fabric::Port& copy = builder.port(endport.ref());
      copy.guid = endport.guid;
      copy.lid = endport.info.lid();
      copy.lmc = endport.info.lmc();
    }
  }
  return std::move(builder).build();
}

ForwardingTables Network::forwarding_tables() const {
  unsigned top = 0;
  for (const Device& each : hardware_.devices()) {
    for (const DevicePort& endport : each.endports()) {
      if (!endport.link_is_up() || !is_unicast(endport.info.lid())) continue;
      top = std::max(top, endport.info.lid().value | ((1U << endport.info.lmc()) - 1));
    }
  }
  const std::span<const NodeIndex> switches = initial_topology_.switches();
  ForwardingTables tables(switches.size(), Lid(top));
  for (SwitchIndex index = 0; index < switches.size(); ++index) {
    const Device& each = device(switches[index]);
    const std::size_t last = std::min<std::size_t>(top, each.switch_info.linear_fdb_top().value);
    std::copy_n(each.unicast_table.begin(), std::min(last + 1, each.unicast_table.size()),
                tables.mutable_row(index).begin());
    for (std::size_t lid = 0; each.uses_groups() && lid <= last; ++lid)
      tables.mutable_row(index)[lid] = each.output_port(Lid(lid));
  }
  return tables;
}

Statistics Network::statistics() const {
  Statistics statistics = subnet_agents_.statistics();
  statistics.mads_sent = transport_.sent();
  statistics.mads_lost = transport_.lost();
  statistics.queue_drops += transport_.dropped_in_transit();
  for (const auto& [port, layer] : mad_layers_) {
    statistics.agents += layer.agent_count();
    statistics.transactions += layer.transaction_count();
  }
  for (const Device& each : hardware_.devices())
    statistics.most_smp_work = std::max(statistics.most_smp_work, each.smp_work);
  return statistics;
}

void Network::tamper_with(NodeIndex node, Tamperer tamperer) {
  subnet_agents_.tamper_with(node, std::move(tamperer));
}

ProbeResult Network::probe(const Probe& probe) {
  DevicePort& from = mutable_port(probe.from, probe.from_vport);
  const std::optional<PKey> p_key = from.p_key_admitting(as_full_member(probe.partition));
  if (!p_key) return {.ends = {{Fate::sender_not_in_partition, probe.from, probe.from_vport}}};
  Envelope packet{.source = from.info.lid(),
                  .destination = probe.to,
                  .p_key = *p_key,
                  .sl = probe.sl,
                  .payload_bytes = probe.payload_bytes,
                  .source_qp = mad::kGeneralQp,
                  .destination_qp = is_multicast(probe.to) ? kMulticastQp : mad::kGeneralQp,
                  .q_key = probe.q_key};
  if (probe.to_guid || (from.function && is_multicast(probe.to)))
    packet.global = {.remote_gid = {from.info.gid_prefix(), probe.to_guid},
                     .local_gid = from.gid()};
  Trail trail;
  std::vector<Outcome> outcomes = is_multicast(probe.to)
                                      ? forward_multicast(from, packet, trail)
                                      : std::vector{forward_unicast(from, packet, trail)};
  ProbeResult result;
  tsl::robin_set<const DevicePort*> seen;
  for (DevicePort* out : trail) {
    if (!seen.insert(out).second) continue;
    result.trail.push_back(out->ref());
    if (!is_multicast(probe.to) && outcomes[0].fate == Fate::loop) outcomes[0].port = out->peer;
  }
  for (const Outcome& outcome : outcomes) {
    on_drop(outcome, packet);
    const Function* function = outcome.port->function;
    result.ends.push_back(
        {outcome.fate, outcome.port->ref(), function ? function->index : wire::VPortIndex()});
  }
  return result;
}

void Network::count_traffic(std::span<const PortRef> trail, std::uint64_t bytes) {
  wire::Mtu mtu = wire::Mtu::bytes_4096;
  for (const PortRef out : trail) mtu = std::min(mtu, port_info(out).neighbor_mtu());
  const std::uint64_t packets = (bytes + bytes_in(mtu) - 1) / bytes_in(mtu);
  for (const PortRef ref : trail) {
    DevicePort& out = hardware_.port(ref);
    for (Traffic* counted : {&out.sent, &out.peer->received}) {
      counted->words += bytes / 4;
      counted->packets += packets;
      counted->unicast_packets += packets;
    }
  }
}

}  // namespace weft::sim
