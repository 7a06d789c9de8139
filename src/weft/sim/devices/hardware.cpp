#include "weft/sim/devices/hardware.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "weft/sim/network/link_training.hpp"

namespace weft::sim {
namespace {

using wire::PhysicalState;
using wire::PortState;

constexpr std::uint16_t kConnectX3 = 0x1003;
constexpr std::uint16_t kSwitchX = 0xC738;
constexpr std::uint8_t kArbitrationEntries = 8;

wire::LinkRate rate_or(wire::LinkRate rate, wire::LinkRate fallback) {
  return {rate.width == wire::LinkWidth::unknown ? fallback.width : rate.width,
          rate.speed == wire::LinkSpeed::unknown ? fallback.speed : rate.speed};
}

void advertise_capabilities(DevicePort& port) {
  namespace bit = wire::capability;
  namespace bit2 = wire::capability2;
  const Device& device = *port.device;
  std::uint32_t mask = (port.info.capability_mask() & bit::kIsSm) | bit::kTraps | bit::kSlMapping |
                       bit::kSystemImageGuid | bit::kCapabilityMaskNotices |
                       bit::kLocalChangeNotices;
  if (device.is_switch()) {
    if (device.caps.enforced_p_keys != 0) mask |= bit::kSwitchPortPKeyTraps;
    if (device.caps.multicast_fdb_top) mask |= bit::kMulticastFdbTop;
  } else {
    mask |= bit::kCommunicationManagement | bit::kVendorClass;
    if (device.caps.client_reregistration) mask |= bit::kClientReregistration;
  }
  if (device.top_speed >= wire::LinkSpeed::fdr) mask |= bit::kExtendedSpeeds;

  std::uint16_t mask2 = has_port_info_extended(device) ? wire::PortInfoExtended::kCapability2 : 0;
  if (port.functions && !device.habits.hides_vport_capability) mask2 |= bit2::kVirtualPorts;
  const auto is_2x = [](const DevicePort& any) {
    return any.best_rate.width == wire::LinkWidth::x2;
  };
  if (std::ranges::any_of(device.ports, is_2x)) mask2 |= bit2::kWidth2x;
  if (device.top_speed >= wire::LinkSpeed::hdr) mask2 |= bit2::kWidth2x | bit2::kHdr;
  if (device.top_speed >= wire::LinkSpeed::ndr) mask2 |= bit2::kNdr;
  if (device.top_speed >= wire::LinkSpeed::xdr) mask2 |= bit2::kExtendedSpeeds2 | bit2::kXdr;
  port.info.set_capability_mask(mask2 != 0 ? mask | bit::kMask2 : mask);
  port.info.set_capability_mask2(mask2);
  port.info.set_guid_cap(device.is_switch() ? 1 : device.caps.adapter_guids);
}

void reset_port(DevicePort& port) {
  const wire::PortInfo before = std::exchange(port.info, {});
  wire::PortInfo& info = port.info;
  info.set_capability_mask(before.capability_mask());
  info.set_mtu_cap(before.mtu_cap());
  info.set_neighbor_mtu(before.mtu_cap());
  info.set_vl_cap(before.vl_cap());
  info.set_operational_vls(before.vl_cap());
  info.set_state(PortState::down);
  info.set_physical_state(PhysicalState::polling);
  info.set_link_down_default_state(PhysicalState::polling);
  if (!port.is_base_port0()) {
    info.set_vl_arbitration_high_cap(kArbitrationEntries);
    info.set_vl_arbitration_low_cap(kArbitrationEntries);
  }
  if (port.is_endport()) {
    info.set_gid_prefix(kDefaultSubnetPrefix);
    info.set_subnet_timeout(18);
    info.set_response_time_value(16);
  }
  advertise_rates(port);
  set_active_rate(port, {wire::LinkWidth::x4, wire::LinkSpeed::sdr});
  if (port.number == 0) {
    set_active_rate(port, port.best_rate);
    info.set_physical_state(PhysicalState::link_up);
    info.set_state(port.is_base_port0() ? PortState::active : PortState::init);
  }
  port.sent = port.received = {};
  port.allocated_extras.reset();
}

void reset_device(Device& device) {
  const bool enhanced_port0 = std::exchange(device.switch_info, {}).enhanced_port0();
  device.switch_info.set_enhanced_port0(enhanced_port0);
  device.unicast_table = std::vector<PortNumber>();
  device.multicast_table = std::vector<std::uint16_t>();
  if (device.adaptive) device.adaptive = std::make_unique<AdaptiveRouting>();
  for (DevicePort& port : device.ports) reset_port(port);
  Hardware::set_caps(device, device.caps);
  Hardware::set_habits(device, device.habits);
}

void describe_node(Device& device, const fabric::Node& node) {
  device.description.set_text(node.description);
  device.info.set_base_version(wire::kBaseVersion);
  device.info.set_class_version(1);
  device.info.set_node_type(node.type);
  device.info.set_port_count(node.port_count);
  device.info.set_node_guid(node.guid);
  device.info.set_system_guid(node.system_guid ? node.system_guid : node.guid);
  device.info.set_vendor_id(node.vendor_id);
  device.info.set_device_id(node.device_id);
  device.switch_info.set_enhanced_port0(node.enhanced_port0);
}

/// A device is as fast as its fastest link. One with an FDR10 link must be Mellanox's.
void choose_model(Device& device, std::span<const fabric::Port> ports, wire::LinkRate fallback) {
  wire::LinkSpeed top = wire::LinkSpeed::unknown;
  bool has_fdr10 = false;
  for (const fabric::Port& port : ports) {
    if (port.peer) top = std::max(top, rate_or(port.rate, fallback).speed);
    has_fdr10 |= port.peer && rate_or(port.rate, fallback).speed == wire::LinkSpeed::fdr10;
  }
  device.top_speed = top == wire::LinkSpeed::unknown ? fallback.speed : top;
  if (has_fdr10 && device.info.device_id() == 0) {
    device.info.set_vendor_id(wire::kMellanoxVendorId);
    device.info.set_device_id(device.is_switch() ? kSwitchX : kConnectX3);
  }
  device.has_mlnx_port_info =
      has_fdr10 || wire::has_mlnx_port_info(device.info.vendor_id(), device.info.device_id());
}

void build_device(Device& device, const Topology& topology, const NetworkOptions& options) {
  const fabric::Node& node = topology.node(device.index);
  const std::span<const fabric::Port> ports = topology.ports(device.index);
  device.caps = options.caps;
  device.habits = {.smp_time = options.smp_time, .smp_queue = options.smp_queue};
  describe_node(device, node);
  choose_model(device, ports, options.default_rate);

  device.ports.resize(ports.size());
  for (std::size_t number = 0; number < ports.size(); ++number) {
    DevicePort& port = device.ports[number];
    port.device = &device;
    port.number = static_cast<PortNumber>(number);
    port.guid = ports[node.is_switch() ? 0 : number].guid;
    if (!port.guid) port.guid = Guid(node.guid.value + (node.is_switch() ? 0 : number));
    port.best_rate = ports[number].peer ? rate_or(ports[number].rate, options.default_rate)
                                        : wire::LinkRate{wire::LinkWidth::x4, device.top_speed};
    port.cable_rate = port.best_rate;
    port.info.set_mtu_cap(wire::Mtu::bytes_4096);
    port.info.set_vl_cap(node.is_switch() ? wire::DataLanes::eight : wire::DataLanes::four);
  }
  reset_device(device);

  if (options.blank) return;
  for (DevicePort& port : device.endports()) {
    port.info.set_lid(ports[port.number].lid);
    port.info.set_lmc(ports[port.number].lmc);
  }
}

bool can_train(const DevicePort& port) {
  return port.device->powered && !port.is_trained() &&
         port.info.physical_state() != PhysicalState::disabled;
}

}  // namespace

Hardware::Hardware(const Topology& topology, mad::Scheduler& scheduler,
                   const NetworkOptions& options, LinkListener listener)
    : scheduler_(scheduler), devices_(topology.nodes().size()) {
  for (NodeIndex index = 0; index < devices_.size(); ++index) {
    devices_[index].index = index;
    build_device(devices_[index], topology, options);
  }
  for (Device& near : devices_) {
    for (DevicePort& end : near.cable_ports()) {
      const PortRef far = topology.port(end.ref()).peer;
      if (far && !end.peer) plug(end, port(far));
    }
  }
  listener_ = std::move(listener);
  if (!options.rough) return;
  Random random(options.seed);
  for (Device& device : devices_) set_habits(device, draw_rough_habits(device.habits, random));
}

void Hardware::set_habits(Device& device, Habits habits) {
  device.habits = std::move(habits);
  for (DevicePort& port : device.endports()) advertise_capabilities(port);
  if (device.habits.keeps_port0_lanes)
    device.ports[0].info.set_operational_vls(wire::DataLanes::one);
}

void Hardware::set_caps(Device& device, const DeviceCaps& caps) {
  device.caps = caps;
  device.info.set_partition_cap(device.is_switch() ? caps.switch_p_keys : caps.adapter_p_keys);
  device.switch_info.set_linear_fdb_cap(caps.linear_fdb_cap);
  device.switch_info.set_multicast_fdb_cap(caps.multicast_fdb_cap);
  device.switch_info.set_partition_enforcement_cap(caps.enforced_p_keys);
  device.switch_info.set_inbound_enforcement_cap(caps.enforced_p_keys != 0);
  device.switch_info.set_outbound_enforcement_cap(caps.enforced_p_keys != 0);
  device.switch_info.set_optimized_sl_to_vl(1);
  for (DevicePort& port : device.endports()) advertise_capabilities(port);
}

void Hardware::plug(DevicePort& a, DevicePort& b) {
  assert(!a.peer && !b.peer);
  a.peer = a.last_peer = &b;
  b.peer = b.last_peer = &a;
  train(a);
}

void Hardware::unplug(DevicePort& port) {
  if (!port.peer) return;
  drop_link(port);
  std::exchange(port.peer, nullptr)->peer = nullptr;
}

void Hardware::retrain(DevicePort& port) {
  drop_link(port);
  train(port);
}

void Hardware::change_after(DevicePort& port, Duration delay, mad::Task change) {
  changes_.erase(&port);
  port.is_going_down = false;
  if (delay == Duration()) return change();
  changes_.try_emplace(&port, scheduler_)
      .first->second.start(delay, [this, &port, change = std::move(change)] {
        changes_.erase(&port);
        change();
      });
}

void Hardware::change_state(DevicePort& port, PortState state) {
  if (changes_.contains(&port) && (state != PortState::down || !port.link_is_up())) return;
  const Duration lag = port.device->habits.state_lag;
  change_after(port, lag, [this, &port, state, lag] {
    if (state == PortState::down) return restart_link(port);
    port.info.set_state(std::max(state, port.info.state()));
    // The host was told of the Set before it took effect.
    if (lag != Duration() && !port.device->is_switch()) listener_(port);
  });
  port.is_going_down = state == PortState::down && port.link_is_up() && lag != Duration();
}

void Hardware::enter_init_in_time(DevicePort& port) {
  const Duration down_time =
      std::max(port.device->habits.down_time, port.peer->device->habits.down_time);
  if (down_time == Duration()) {
    for (DevicePort* end : {&port, port.peer})
      change_after(*end, {}, [end] { end->info.set_state(PortState::init); });
    for (DevicePort* end : {&port, port.peer}) announce(*end);
    return;
  }
  for (DevicePort* end : {&port, port.peer}) {
    change_after(*end, down_time + end->device->habits.state_lag, [this, end] {
      end->info.set_state(PortState::init);
      announce(*end);
    });
  }
}

void Hardware::restart_link(DevicePort& port) {
  if (!port.link_is_up()) return;
  if (!port.peer) return port.info.set_state(PortState::init);
  for (DevicePort* end : {&port, port.peer}) end->info.set_state(PortState::down);
  enter_init_in_time(port);
  for (DevicePort* end : {&port, port.peer}) {
    if (!end->link_is_up()) announce(*end);
  }
}

void Hardware::set_physical_state(DevicePort& port, PhysicalState state) {
  drop_link(port);
  port.info.set_physical_state(state);
  train(port);
}

void Hardware::power_off(Device& device) {
  device.powered = false;
  for (DevicePort& port : device.cable_ports()) drop_link(port);
  changes_.erase(device.ports.data());
  reset_device(device);
}

void Hardware::power_on(Device& device) {
  device.powered = true;
  for (DevicePort& port : device.cable_ports()) train(port);
}

void Hardware::train(DevicePort& port) {
  if (!port.peer || !can_train(port) || !can_train(*port.peer)) return;
  // A sleeping port wakes only when the other end polls.
  if (port.info.physical_state() == PhysicalState::sleep &&
      port.peer->info.physical_state() == PhysicalState::sleep) {
    return;
  }
  const std::optional<wire::LinkRate> rate = negotiate_rate(port, *port.peer);
  if (!rate) return;
  for (DevicePort* end : {&port, port.peer}) {
    set_active_rate(*end, *rate);
    end->info.set_physical_state(PhysicalState::link_up);
  }
  enter_init_in_time(port);
}

void Hardware::drop_link(DevicePort& port) {
  if (!port.peer || !port.is_trained()) return;
  for (DevicePort* end : {&port, port.peer}) {
    changes_.erase(end);
    end->is_going_down = false;
    end->info.set_state(PortState::down);
    end->info.set_physical_state(end->info.link_down_default_state());
    end->count(ErrorCounter::link_downs);
  }
  for (DevicePort* end : {&port, port.peer}) announce(*end);
}

void Hardware::announce(DevicePort& port) {
  port.device->switch_info.set_port_state_change(true);
  if (listener_) listener_(port);
}

}  // namespace weft::sim
