#include "weft/sim/devices/hypervisors.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sim/devices/hardware.hpp"

namespace weft::sim {
namespace {

using wire::PortState;
using wire::Status;

constexpr wire::VPortIndex kLeastVPortCap = 16;

template <class Attribute>
Status reply_with(wire::Smp& smp, const Attribute& attribute) {
  smp.set_data(attribute.bytes);
  return Status::ok;
}

/// The port that has its state and its P_Keys.
DevicePort& holder_of(Function& function) {
  return function.index == 0 && !separate_vport0(*function.host) ? *function.host : function.port;
}

PortState state_of(Function& function) {
  const PortState state = holder_of(function).info.state();
  if (!function.host->functions->is_enabled) return PortState::down;
  return state == PortState::armed ? PortState::init : state;
}

Guid guid_of(const Function& function) {
  return function.index == 0 ? function.host->guid : function.setup.guid;
}

Lid lid_in_use(const Function& function) {
  if (function.index != 0 && !function.setup.shares_lid_of) return function.own_lid;
  const Function* lender =
      Hypervisors::find(*function.host, function.setup.shares_lid_of.value_or(0));
  return lender->index != 0 && lender->own_lid ? lender->own_lid : function.host->info.lid();
}

wire::VPortState list_states(const DevicePort& host, std::size_t block) {
  wire::VPortState states;
  for (std::size_t i = 0; i < wire::VPortState::kEntries; ++i) {
    Function* function = Hypervisors::find(host, block * wire::VPortState::kEntries + i);
    states.set_entry(i, function ? state_of(*function) : PortState::down);
  }
  return states;
}

wire::VNodeInfo describe_vnode(const Function& function) {
  wire::VNodeInfo info;
  info.set_partition_cap(function.host->device->caps.adapter_p_keys);
  info.set_local_port(1);
  info.set_port_count(1);
  info.set_node_guid(guid_of(function));
  return info;
}

}  // namespace

std::optional<std::pair<wire::VPortIndex, std::uint16_t>> read_vport_modifier(
    const Habits& habits, std::uint32_t modifier) {
  const auto upper = static_cast<std::uint16_t>(modifier >> 16U);
  const auto lower = static_cast<std::uint16_t>(modifier);
  switch (habits.vport_modifier) {
    case Habits::VPortModifier::upper_half: return {{upper, lower}};
    case Habits::VPortModifier::lower_half: return {{lower, upper}};
    case Habits::VPortModifier::by_function: return {{upper + 1, lower}};
    case Habits::VPortModifier::only_zero: break;
  }
  if (modifier != 0) return std::nullopt;
  return {{0, 0}};
}

Function* separate_vport0(const DevicePort& host) {
  const bool is_separate =
      host.functions && host.functions->is_enabled && host.device->habits.has_separate_vport0;
  return is_separate ? Hypervisors::find(host, 0) : nullptr;
}

Function* Hypervisors::find(const DevicePort& host, wire::VPortIndex index) {
  if (!host.functions) return nullptr;
  const auto found = host.functions->by_index.find(index);
  return found == host.functions->by_index.end() ? nullptr : &found->second;
}

Function& Hypervisors::add(DevicePort& host, wire::VPortIndex index) {
  const auto [entry, is_new] = host.functions->by_index.try_emplace(index);
  Function& function = entry->second;
  if (!is_new) return function;
  function.host = &host;
  function.index = index;
  function.port.device = host.device;
  function.port.number = host.number;
  function.port.function = &function;
  function.port.info.set_state(PortState::down);
  return function;
}

void Hypervisors::equip(DevicePort& host) {
  if (host.functions) return;
  host.functions = &adapters_.emplace_back();
  add(host, 0).is_up = true;
  Hardware::set_caps(*host.device, host.device->caps);
  traps_.local_change(host);
}

void Hypervisors::bring_up(DevicePort& host, wire::VPortIndex index, const FunctionSetup& setup) {
  equip(host);
  add(host, setup.shares_lid_of.value_or(0));
  Function& function = add(host, index);
  take_down(function);
  function.setup = setup;
  function.port.guid = setup.guid;
  function.description.set_text(fmt::format("{} vf{}", host.device->description.text(), index - 1));
  function.is_up = true;
  if (refresh(function)) note_change(host);
}

void Hypervisors::take_down(Function& function) {
  if (std::exchange(function.is_up, false)) follow(*function.host);
}

void Hypervisors::rename(Function& function, std::string_view description) {
  function.description.set_text(description);
  wire::VPortDetails details;
  details.set_other_local_changes(true);
  details.set_description_changed(true);
  details.set_changed_index(function.index);
  traps_.about_vports(*function.host, wire::VPortTrap::local_changes, details);
}

bool Hypervisors::refresh(Function& function) {
  const DevicePort& host = *function.host;
  const wire::PortInfo before = function.port.info;
  const bool has_link = function.is_up && host.functions->is_enabled && host.link_is_up();
  if (!has_link) function.own_lid = {};
  if (!has_link && host.device->habits.resets_vport_keys) function.port.allocated_extras.reset();

  wire::PortInfo& info = function.port.info = host.info;
  info.set_state(has_link ? std::max(before.state(), PortState::init) : PortState::down);
  info.set_lid(has_link ? lid_in_use(function) : Lid());
  info.set_lmc(0);
  info.set_m_key({});
  info.set_guid_cap(1);
  info.set_p_key_violations(before.p_key_violations());
  info.set_q_key_violations(before.q_key_violations());
  function.port.rate = host.rate;
  if (info != before) listener_(function.port, false);
  return info.state() != before.state() && function.index != 0;
}

void Hypervisors::follow(DevicePort& host) {
  if (!host.functions) return;
  if (!host.link_is_up() && host.device->habits.loses_vport_enable)
    host.functions->is_enabled = false;
  bool has_changed = false;
  // A function may use the LID of a later one.
  for (const bool shares_lid : {false, true}) {
    for (auto& [index, function] : host.functions->by_index) {
      if (function.setup.shares_lid_of.has_value() == shares_lid) has_changed |= refresh(function);
    }
  }
  if (has_changed) note_change(host);
}

void Hypervisors::reset(DevicePort& host) {
  if (!host.functions) return;
  host.functions->is_enabled = host.functions->has_changed = false;
  for (auto& [index, function] : host.functions->by_index) function.port.allocated_extras.reset();
  follow(host);
}

void Hypervisors::note_change(DevicePort& host) {
  if (!host.functions->is_enabled) return;
  const bool is_repeat = std::exchange(host.functions->has_changed, true);
  if (!is_repeat || host.device->habits.vport_traps != Habits::VPortTraps::once_until_cleared)
    traps_.about_vports(host, wire::VPortTrap::state_changed, {});
}

std::optional<Status> Hypervisors::access(DevicePort& host, bool is_set, wire::Smp& smp) {
  const wire::AttributeId id = smp.attribute_id();
  if (!host.functions) return std::nullopt;
  if (id == wire::VendorCapabilities::kId && !is_set &&
      smp.attribute_modifier() == wire::VendorCapabilities::kModifier) {
    wire::VendorCapabilities capabilities;
    capabilities.set_virtual_ports(true);
    return reply_with(smp, capabilities);
  }
  if (id < wire::VirtualizationInfo::kId || id > wire::VPortPKeyTable::kId) return std::nullopt;
  if (id == wire::VirtualizationInfo::kId) return access_adapter(host, is_set, smp);
  if (is_set && id != wire::VPortInfo::kId && id != wire::VPortPKeyTable::kId)
    return Status::unsupported_attribute;
  if (id == wire::VPortState::kId) {
    if (smp.attribute_modifier() > kLastIndex / wire::VPortState::kEntries)
      return Status::invalid_value;
    return reply_with(smp, list_states(host, smp.attribute_modifier()));
  }

  const auto named = read_vport_modifier(host.device->habits, smp.attribute_modifier());
  Function* function = named && host.functions->is_enabled ? find(host, named->first) : nullptr;
  if (function == nullptr) return Status::invalid_value;
  switch (id) {
    case wire::VPortInfo::kId: return access_port_info(*function, is_set, smp);
    case wire::VPortPKeyTable::kId: return access_keys(*function, named->second, is_set, smp);
    case wire::VNodeInfo::kId: return reply_with(smp, describe_vnode(*function));
    case wire::VNodeDescription::kId:
      return function->index == 0 ? reply_with(smp, host.device->description)
                                  : reply_with(smp, function->description);
    default: break;
  }
  wire::VPortGuidInfo guids;
  guids.set_entry(0, guid_of(*function));
  return named->second == 0 ? reply_with(smp, guids) : Status::invalid_value;
}

Status Hypervisors::access_adapter(DevicePort& host, bool is_set, wire::Smp& smp) {
  Functions& all = *host.functions;
  if (is_set) {
    const auto wanted = wire::decode<wire::VirtualizationInfo>(smp.data());
    if (std::exchange(all.is_enabled, wanted.enabled()) != wanted.enabled()) {
      find(host, 0)->port.extras().p_keys.assign(host.p_keys().begin(), host.p_keys().end());
      follow(host);
    }
    if (wanted.state_change() != host.device->habits.clears_vport_change_by_zero)
      all.has_changed = false;
    for (auto& [index, function] : all.by_index) {
      if (wanted.client_reregister()) listener_(function.port, true);
    }
  }
  wire::VirtualizationInfo info;
  info.set_top_index(all.by_index.rbegin()->first);
  info.set_vport_cap(std::max(kLeastVPortCap, info.top_index()));
  info.set_enabled(all.is_enabled);
  info.set_state_change(all.has_changed);
  return reply_with(smp, info);
}

Status Hypervisors::access_port_info(Function& function, bool is_set, wire::Smp& smp) {
  DevicePort& host = *function.host;
  const bool needs_lid = !function.setup.shares_lid_of;
  if (is_set) {
    const auto wanted = wire::decode<wire::VPortInfo>(smp.data());
    const bool activates = wanted.state() == PortState::active;
    const bool takes_lid = needs_lid && function.index != 0;
    if (state_of(function) == PortState::down || (takes_lid && !is_unicast(wanted.lid())) ||
        (activates ? host.info.state() != PortState::active
                   : wanted.state() != PortState::no_change))
      return Status::invalid_value;
    const bool has_new_lid =
        takes_lid && std::exchange(function.own_lid, wanted.lid()) != wanted.lid();
    if (activates) function.port.info.set_state(PortState::active);
    if (has_new_lid) follow(host);
    listener_(function.index == 0 ? host : function.port, wanted.client_reregister());
  }
  wire::VPortInfo info;
  info.set_state(state_of(function));
  info.set_lid_required(needs_lid);
  info.set_guid_cap(1);
  info.set_p_key_violations(holder_of(function).info.p_key_violations());
  info.set_q_key_violations(holder_of(function).info.q_key_violations());
  info.set_lid(function.index == 0 ? host.info.lid() : function.own_lid);
  info.set_lid_by_index(function.setup.shares_lid_of.value_or(0));
  info.set_port_guid(guid_of(function));
  return reply_with(smp, info);
}

Status Hypervisors::access_keys(Function& function, std::size_t block, bool is_set,
                                wire::Smp& smp) {
  const DevicePort& host = *function.host;
  const auto wanted = wire::decode<wire::PKeyTable>(smp.data());
  for (std::size_t i = 0; is_set && function.index != 0 && i < wire::PKeyTable::kEntries; ++i) {
    const PKey key = wanted.entry(i);
    if (host.device->habits.needs_union_of_keys && partition_of(key) &&
        !host.p_key_admitting(as_full_member(key)))
      return Status::invalid_value;
  }
  const auto held = holder_of(function).access_p_keys(block, is_set ? &wanted : nullptr);
  if (held && is_set) listener_(function.index == 0 ? *function.host : function.port, false);
  return held ? reply_with(smp, *held) : Status::invalid_value;
}

}  // namespace weft::sim
