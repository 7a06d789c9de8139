#include "weft/sim/devices/traps.hpp"

#include <algorithm>

namespace weft::sim {
namespace {

using wire::TrapNumber;

wire::NoticeType type_of(TrapNumber number) {
  if (number == TrapNumber(wire::VPortTrap::state_changed) ||
      number == TrapNumber(wire::VPortTrap::local_changes))
    return wire::NoticeType::informational;
  if (number >= TrapNumber::bad_m_key) return wire::NoticeType::security;
  return number >= TrapNumber::local_changes ? wire::NoticeType::informational
                                             : wire::NoticeType::urgent;
}

/// The subnet timeout, kept between a quarter of a second and four seconds.
Duration repeat_interval(const DevicePort& endport) {
  return Duration(std::int64_t{4096} << std::clamp<int>(endport.info.subnet_timeout(), 16, 20));
}

template <class Details>
Details details_of(const Envelope& packet) {
  Details details;
  details.set_source_lid(packet.source);
  details.set_destination_lid(packet.destination);
  details.set_sl(packet.sl);
  details.set_source_qp(packet.source_qp);
  details.set_destination_qp(packet.destination_qp);
  if (packet.global) {
    details.set_source_gid(packet.global->local_gid);
    details.set_destination_gid(packet.global->remote_gid);
  }
  return details;
}

}  // namespace

void Traps::link_state_changed(Device& device) {
  wire::LinkStateDetails details;
  details.set_switch_lid(device.ports[0].info.lid());
  raise(device.ports[0], TrapNumber::link_state_changed, details);
}

void Traps::port_error(DevicePort& port, TrapNumber number) {
  wire::PortErrorDetails details;
  details.set_lid(port.endport().info.lid());
  details.set_port(port.number);
  raise(port.endport(), number, details);
}

void Traps::local_change(DevicePort& endport, wire::LocalChangeDetails details) {
  details.set_other_local_changes(details != wire::LocalChangeDetails{});
  details.set_lid(endport.info.lid());
  details.set_capability_mask(endport.info.capability_mask());
  details.set_capability_mask2(endport.info.capability_mask2());
  raise(endport, TrapNumber::local_changes, details);
}

void Traps::system_guid_changed(DevicePort& endport) {
  wire::SystemGuidDetails details;
  details.set_lid(endport.info.lid());
  details.set_system_guid(endport.device->info.system_guid());
  raise(endport, TrapNumber::system_guid_changed, details);
}

void Traps::bad_m_key(DevicePort& endport, const Packet& packet) {
  const wire::Smp& smp = packet.mad;
  endport.info.set_m_key_violations(one_more_violation(endport.info.m_key_violations()));
  wire::BadMKeyDetails details;
  details.set_lid(packet.source);
  details.set_method(smp.method());
  details.set_attribute_id(smp.attribute_id());
  details.set_attribute_modifier(smp.attribute_modifier());
  details.set_m_key(smp.m_key());
  if (smp.is_directed()) {
    details.set_is_directed(true);
    details.set_dr_slid(smp.dr_slid());
    details.set_hop_count(smp.hop_count());
    details.set_path_truncated(smp.hop_count() >= details.return_path().size());
    details.set_return_path(smp.return_path());
  }
  raise(endport, TrapNumber::bad_m_key, details);
}

void Traps::bad_p_key(DevicePort& port, const Envelope& packet) {
  port.info.set_p_key_violations(one_more_violation(port.info.p_key_violations()));
  if (port.is_endport()) {
    auto details = details_of<wire::BadKeyDetails>(packet);
    details.set_key(packet.p_key.value);
    return raise_bad_key(port, TrapNumber::bad_p_key, details);
  }
  // One bit for each field, from the top: the LIDs, P_Key, SL and QPs, then the GIDs.
  auto details = details_of<wire::SwitchPKeyDetails>(packet);
  details.set_data_valid(packet.global ? 0xFF00 : 0xFC00);
  details.set_p_key(packet.p_key);
  details.set_switch_lid(port.endport().info.lid());
  details.set_port(port.number);
  raise(port.endport(), TrapNumber::bad_p_key_at_switch, details);
}

void Traps::bad_q_key(DevicePort& endport, const Envelope& packet) {
  endport.info.set_q_key_violations(one_more_violation(endport.info.q_key_violations()));
  auto details = details_of<wire::BadKeyDetails>(packet);
  details.set_key(packet.q_key);
  raise_bad_key(endport, TrapNumber::bad_q_key, details);
}

void Traps::raise_bad_key(DevicePort& endport, TrapNumber number,
                          const wire::BadKeyDetails& details) {
  if (!endport.function) return raise(endport, number, details);
  auto of_vport = wire::decode<wire::VPortDetails>(details.bytes);
  of_vport.set_violated_index(endport.function->index);
  about_vports(
      endport.physical(),
      number == TrapNumber::bad_p_key ? wire::VPortTrap::bad_p_key : wire::VPortTrap::bad_q_key,
      of_vport);
}

void Traps::about_vports(DevicePort& host, wire::VPortTrap number, wire::VPortDetails details) {
  if (host.device->habits.vport_traps == Habits::VPortTraps::none) return;
  if (number < wire::VPortTrap::bad_p_key) details.set_lid(host.info.lid());
  details.set_trap_number(number);
  raise(host, static_cast<TrapNumber>(number), details);
}

void Traps::repress(const DevicePort& endport, std::uint64_t transaction_id) {
  auto entry = pending_.lower_bound({endport.ref(), {}});
  for (; entry != pending_.end() && entry->first.first == endport.ref(); ++entry) {
    if (entry->second.transaction_id != transaction_id) continue;
    if (entry->second.raised_again) {
      start(entry->second);
    } else {
      pending_.erase(entry);
    }
    return;
  }
}

void Traps::forget(const Device& device) {
  pending_.erase(pending_.lower_bound({{device.index, 0}, {}}),
                 pending_.lower_bound({{device.index + 1, 0}, {}}));
}

void Traps::raise(DevicePort& endport, TrapNumber number, const wire::NoticeDetails& details) {
  if (!endport.info.master_sm_lid() || !endport.info.lid()) return;
  const auto [entry, is_new] = pending_.try_emplace({endport.ref(), number}, scheduler_, endport);
  Pending& trap = entry->second;
  trap.notice.set_is_generic(true);
  trap.notice.set_type(type_of(number));
  trap.notice.set_producer(static_cast<wire::Producer>(endport.device->info.node_type()));
  trap.notice.set_trap_number(number);
  if (number >= TrapNumber(wire::VPortTrap::local_changes) &&
      endport.device->habits.vport_traps != Habits::VPortTraps::generic) {
    // A vendor's notice has the vendor and the model in place of the producer and the number.
    trap.notice.set_is_generic(false);
    trap.notice.set_producer(static_cast<wire::Producer>(endport.device->info.vendor_id()));
    trap.notice.set_trap_number(static_cast<TrapNumber>(endport.device->info.device_id()));
  }
  trap.notice.set_details(details.bytes);
  trap.raised_again = trap.sent;
  if (is_new) start(trap);
}

void Traps::start(Pending& trap) {
  trap.transaction_id = ++last_transaction_id_;
  trap.sent = trap.raised_again = false;
  // Not at once, since more links may be about to change.
  trap.timer.start({}, [this, &trap] { send(trap); });
}

void Traps::send(Pending& trap) {
  const wire::PortInfo& info = trap.endport.info;
  trap.notice.set_issuer_lid(info.lid());
  Packet packet{
      {.source = info.lid(), .destination = info.master_sm_lid(), .sl = info.master_sm_sl()}};
  packet.mad.set_base_version(wire::kBaseVersion);
  packet.mad.set_mgmt_class(wire::MgmtClass::smp);
  packet.mad.set_class_version(wire::kSmpClassVersion);
  packet.mad.set_method(wire::Method::trap);
  packet.mad.set_transaction_id(trap.transaction_id);
  packet.mad.set_attribute_id(wire::Notice::kId);
  packet.mad.set_m_key(info.m_key());
  packet.mad.set_data(trap.notice.bytes);
  transport_.transmit(trap.endport, packet);
  trap.sent = true;
  trap.timer.start(repeat_interval(trap.endport), [this, &trap] { send(trap); });
}

}  // namespace weft::sim
