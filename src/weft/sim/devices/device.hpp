#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/sim/devices/adaptive.hpp"
#include "weft/sim/devices/habits.hpp"
#include "weft/sim/network/options.hpp"
#include "weft/wire/hardware_info.hpp"
#include "weft/wire/node_info.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/tables.hpp"
#include "weft/wire/virtual_ports.hpp"

namespace weft::sim {

enum class ErrorCounter : std::uint8_t {
  symbol_errors,
  link_recoveries,
  link_downs,
  receive_errors,
  remote_physical_errors,
  switch_relay_errors,
  transmit_discards,
  transmit_constraint_errors,
  receive_constraint_errors,
  link_integrity_errors,
  buffer_overruns,
  vl15_drops,
  transmit_waits,
};
inline constexpr std::size_t kErrorCounters = 13;

/// As Linux's sysfs has them.
inline constexpr std::array<std::string_view, kErrorCounters> kErrorCounterNames{
    "symbol_error",
    "link_error_recovery",
    "link_downed",
    "port_rcv_errors",
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_xmit_discards",
    "port_xmit_constraint_errors",
    "port_rcv_constraint_errors",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "VL15_dropped",
    "port_xmit_wait"};

/// One direction of a port's traffic.
struct Traffic {
  std::uint64_t words = 0;  // of four bytes
  std::uint64_t packets = 0;
  std::uint64_t unicast_packets = 0;
  std::uint64_t multicast_packets = 0;
};

/// What most ports never need, kept apart so that a large fabric stays small.
struct PortExtras {
  std::vector<PKey> p_keys;                                // as far as written
  std::vector<Guid> alias_guids;                           // as far as written; entry 0 is unused
  std::vector<std::optional<wire::SlToVlTable>> sl_to_vl;  // by input port, as far as written
  std::array<wire::VlArbitrationTable, 2> arbitration;     // low priority, then high
  std::array<std::uint64_t, kErrorCounters> errors{};
  std::optional<TimePoint> m_key_lease_end;
};

struct Device;
struct Function;
struct Functions;

/// A port of a device, or a virtual port as its guest sees it.
struct DevicePort {
  wire::PortInfo info;
  Device* device = nullptr;
  DevicePort* peer = nullptr;       // the other end of the cable
  DevicePort* last_peer = nullptr;  // of a cable that was pulled
  Guid guid;
  PortNumber number = 0;
  bool fdr10_enabled = false;
  bool impaired = false;
  bool is_going_down = false;  // it has been told to, and lags
  wire::LinkRate best_rate;    // of the port with a sound cable
  wire::LinkRate cable_rate;   // the most that its cable carries now
  wire::LinkRate rate;         // as trained
  Traffic sent;
  Traffic received;
  std::unique_ptr<PortExtras> allocated_extras;
  Functions* functions = nullptr;  // of a physical port that can have virtual ones
  Function* function = nullptr;    // of a virtual port

  PortRef ref() const;
  bool is_endport() const;
  bool is_base_port0() const;
  /// It stays so while a link passes through Down.
  bool is_trained() const { return info.physical_state() == wire::PhysicalState::link_up; }
  bool link_is_up() const { return info.state() >= wire::PortState::init; }

  /// The port that holds this one's LID and M_Key: port 0 on a switch, otherwise itself.
  DevicePort& endport();
  bool owns(Lid lid) const;
  /// The port that has the cable.
  DevicePort& physical();

  PortExtras& extras();

  /// The table as far as it has been written; the rest is zero.
  std::span<const PKey> p_keys() const;
  PKey p_key_at(std::size_t index) const {
    return index < p_keys().size() ? p_keys()[index] : PKey{};
  }
  std::size_t p_key_capacity() const;
  /// Reads a block of the table, after writing `wanted` if given. Nothing if it has no such block.
  std::optional<wire::PKeyTable> access_p_keys(std::size_t block, const wire::PKeyTable* wanted);
  /// The entry that admits a packet with `key`, a full membership for choice.
  std::optional<PKey> p_key_admitting(PKey key) const;

  /// Zero for an entry that is not in use.
  Guid guid_at(std::size_t index) const;
  std::optional<std::uint8_t> index_of(const Gid& gid) const;
  Gid gid() const { return {info.gid_prefix(), guid}; }

  unsigned data_lanes() const;
  wire::SlToVlTable sl_to_vl(PortNumber input) const;

  std::uint64_t errors(ErrorCounter counter) const;
  void count(ErrorCounter counter, std::uint64_t more = 1);
};

/// What a hypervisor makes of a virtual function.
struct FunctionSetup {
  Guid guid;
  /// The virtual port whose LID it uses, unless it needs one of its own.
  std::optional<wire::VPortIndex> shares_lid_of;
};

struct Function {
  DevicePort port;
  DevicePort* host = nullptr;
  wire::VPortIndex index = 0;
  FunctionSetup setup;
  bool is_up = false;  // as far as the hypervisor goes
  Lid own_lid;
  wire::VNodeDescription description;

  bool is_active() const { return port.info.state() == wire::PortState::active; }
  bool needs_grh() const;
};

/// The virtual ports of one physical port. An entry is never removed, so that programs can hold on
/// to it. Entry 0 matters only with Habits::has_separate_vport0.
struct Functions {
  std::map<wire::VPortIndex, Function> by_index;
  bool is_enabled = false;
  bool has_changed = false;
};

/// What an inventory reads of a device. It outlasts a reboot.
struct Fittings {
  std::array<std::uint32_t, 3> firmware{1, 0, 0};
  std::map<PortNumber, std::string> cable_vendors;  // where it is not the usual one
  std::map<PortNumber, wire::Fec> error_correction;
};

struct Device {
  NodeIndex index = 0;
  wire::NodeInfo info;  // without the fields that depend on the port asked
  wire::NodeDescription description;
  DeviceCaps caps;
  Habits habits;
  Fittings fittings;
  wire::LinkSpeed top_speed = wire::LinkSpeed::sdr;
  bool has_mlnx_port_info = false;
  bool powered = true;
  bool silent = false;
  bool led_is_lit = false;
  TimePoint answers_busy_until;
  std::vector<TimePoint> smp_queue;  // when it will be done with each SMP that it holds
  Duration smp_work{};               // all the time that it has spent on SMPs
  std::vector<DevicePort> ports;     // by number; only a switch uses entry 0

  wire::SwitchInfo switch_info;
  std::vector<PortNumber> unicast_table;       // by LID, as far as written
  std::vector<std::uint16_t> multicast_table;  // by MLID, then position, as far as written
  std::unique_ptr<AdaptiveRouting> adaptive;   // null unless a manager has left it so

  bool is_switch() const { return info.node_type() == wire::NodeType::switch_node; }
  bool has_port(std::size_t number) const {
    return number < ports.size() && (number != 0 || is_switch());
  }
  std::span<DevicePort> cable_ports() { return std::span(ports).subspan(1); }
  std::span<const DevicePort> cable_ports() const { return std::span(ports).subspan(1); }
  std::span<DevicePort> endports() {
    return is_switch() ? std::span(ports).first(1) : cable_ports();
  }
  std::span<const DevicePort> endports() const {
    return is_switch() ? std::span(ports).first(1) : cable_ports();
  }

  /// Takes on an SMP that came in by `entry`, and returns when it will be done with it; or drops
  /// it.
  std::optional<TimePoint> queue_smp(DevicePort& entry, Duration work, TimePoint now);

  bool uses_groups() const { return adaptive && adaptive->info.uses_groups(); }
  /// kNoRoute above LinearFDBTop.
  PortNumber output_port(Lid lid) const;

  std::size_t multicast_positions() const;
  /// Empty above MulticastFDBTop.
  std::vector<PortNumber> multicast_ports(Lid mlid) const;
};

inline PortRef DevicePort::ref() const { return {device->index, number}; }
inline bool DevicePort::is_endport() const { return number == 0 || !device->is_switch(); }
inline bool DevicePort::is_base_port0() const {
  return number == 0 && !device->switch_info.enhanced_port0();
}
inline DevicePort& DevicePort::physical() { return function ? *function->host : *this; }
inline bool Function::needs_grh() const {
  return setup.shares_lid_of || host->device->habits.always_needs_grh;
}
inline DevicePort& DevicePort::endport() { return is_endport() ? *this : device->ports[0]; }

}  // namespace weft::sim
