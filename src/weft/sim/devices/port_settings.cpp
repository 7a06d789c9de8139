#include <optional>

#include "weft/sim/devices/hardware.hpp"

namespace weft::sim {
namespace {

using wire::PhysicalState;
using wire::PortInfo;
using wire::PortState;

constexpr std::uint8_t kAllWidths = 0xFF;
constexpr std::uint8_t kAllSpeeds = 0x0F;
constexpr std::uint8_t kAllExtendedSpeeds = 0x1F;
constexpr std::uint8_t kAllExtendedSpeeds2 = 0x07;

/// The new value of an "enabled" mask, where 0 keeps it and `all` means what is supported.
std::optional<std::uint8_t> new_mask(std::uint8_t wanted, std::uint8_t present,
                                     std::uint8_t supported, std::uint8_t all) {
  if (wanted == 0) return present;
  if (wanted == all) return supported;
  if ((wanted & ~supported) != 0) return std::nullopt;
  return wanted;
}

/// The masks of extended speeds can also be emptied, by the value below `all`.
std::optional<std::uint8_t> new_extended_mask(std::uint8_t wanted, std::uint8_t present,
                                              std::uint8_t supported, std::uint8_t all) {
  return wanted == all - 1 ? 0 : new_mask(wanted, present, supported, all);
}

bool take_rates(PortInfo& next, const PortInfo& wanted, bool with_extended_speeds) {
  const auto widths = new_mask(wanted.link_width_enabled(), next.link_width_enabled(),
                               next.link_width_supported(), kAllWidths);
  const auto speeds = new_mask(wanted.link_speed_enabled(), next.link_speed_enabled(),
                               next.link_speed_supported(), kAllSpeeds);
  if (!widths || !speeds) return false;
  next.set_link_width_enabled(*widths);
  next.set_link_speed_enabled(*speeds);
  if (!with_extended_speeds) return true;

  const auto extended =
      new_extended_mask(wanted.link_speed_ext_enabled(), next.link_speed_ext_enabled(),
                        next.link_speed_ext_supported(), kAllExtendedSpeeds);
  const auto extended2 =
      new_extended_mask(wanted.link_speed_ext2_enabled(), next.link_speed_ext2_enabled(),
                        next.link_speed_ext2_supported(), kAllExtendedSpeeds2);
  if (!extended || !extended2) return false;
  next.set_link_speed_ext_enabled(*extended);
  next.set_link_speed_ext2_enabled(*extended2);
  return true;
}

bool take_link_parameters(PortInfo& next, const PortInfo& wanted) {
  if (!is_valid(wanted.neighbor_mtu()) || wanted.neighbor_mtu() > next.mtu_cap()) return false;
  if (wanted.operational_vls() > next.vl_cap()) return false;
  if (wanted.link_down_default_state() > PhysicalState::polling) return false;

  next.set_neighbor_mtu(wanted.neighbor_mtu());
  if (wanted.operational_vls() != wire::DataLanes::no_change) {
    next.set_operational_vls(wanted.operational_vls());
  }
  if (wanted.link_down_default_state() != PhysicalState::no_change) {
    next.set_link_down_default_state(wanted.link_down_default_state());
  }
  next.set_vl_high_limit(wanted.vl_high_limit());
  next.set_local_phy_errors(wanted.local_phy_errors());
  next.set_overrun_errors(wanted.overrun_errors());
  return true;
}

bool take_addresses(PortInfo& next, const PortInfo& wanted, const DevicePort& port) {
  // A port may hold on to an invalid LID that it came with, but cannot be given one.
  if (wanted.lid() != next.lid() && !is_unicast(wanted.lid())) return false;
  if (wanted.master_sm_lid() > kLastUnicastLid) return false;
  if (wanted.lmc() != 0 && port.is_base_port0()) return false;
  if (wanted.lid().value % (1U << wanted.lmc()) != 0) return false;

  next.set_m_key(wanted.m_key());
  next.set_m_key_lease_period(wanted.m_key_lease_period());
  next.set_m_key_protect_bits(wanted.m_key_protect_bits());
  next.set_gid_prefix(wanted.gid_prefix());
  next.set_lid(wanted.lid());
  next.set_lmc(wanted.lmc());
  next.set_master_sm_lid(wanted.master_sm_lid());
  next.set_master_sm_sl(wanted.master_sm_sl());
  next.set_subnet_timeout(wanted.subnet_timeout());
  next.set_init_type_reply(wanted.init_type_reply());
  return true;
}

void take_switch_port_settings(PortInfo& next, const PortInfo& wanted, const Device& device) {
  const bool can_enforce = device.caps.enforced_p_keys != 0;
  next.set_partition_enforcement_inbound(can_enforce && wanted.partition_enforcement_inbound());
  next.set_partition_enforcement_outbound(can_enforce && wanted.partition_enforcement_outbound());
  next.set_vl_stall_count(wanted.vl_stall_count());
  next.set_hoq_life(wanted.hoq_life());
}

/// A manager can only clear these.
void take_violation_counters(PortInfo& next, const PortInfo& wanted) {
  if (wanted.m_key_violations() == 0) next.set_m_key_violations(0);
  if (wanted.p_key_violations() == 0) next.set_p_key_violations(0);
  if (wanted.q_key_violations() == 0) next.set_q_key_violations(0);
}

bool may_enter_state(const DevicePort& port, PortState wanted) {
  const PortState state = port.info.state();
  switch (wanted) {
    case PortState::no_change: return true;
    case PortState::down: return !port.is_base_port0();
    case PortState::armed: return state == PortState::init;
    case PortState::active:
      return state == PortState::armed &&
             (!port.peer || port.peer->info.state() >= PortState::armed);
    default: return false;
  }
}

bool is_against_habits(const DevicePort& port, const PortInfo& next) {
  const Habits& habits = port.device->habits;
  return (habits.keeps_port0_lanes && port.number == 0 &&
          next.operational_vls() != port.info.operational_vls()) ||
         (habits.refuses_error_thresholds &&
          (next.local_phy_errors() != port.info.local_phy_errors() ||
           next.overrun_errors() != port.info.overrun_errors()));
}

}  // namespace

bool Hardware::set_port_info(DevicePort& port, const PortInfo& wanted, bool with_extended_speeds) {
  const bool may_enter = may_enter_state(port, wanted.state());
  if (!may_enter && !port.device->habits.hides_failed_transitions) return false;
  if (wanted.physical_state() > PhysicalState::disabled) return false;

  PortInfo next = port.info;
  if (port.is_endport() && !take_addresses(next, wanted, port)) return false;
  if (!port.is_base_port0()) {
    if (!take_link_parameters(next, wanted)) return false;
    if (!take_rates(next, wanted, with_extended_speeds)) return false;
  }
  if (!port.is_endport()) take_switch_port_settings(next, wanted, *port.device);
  take_violation_counters(next, wanted);
  if (is_against_habits(port, next)) return false;

  const bool host_link_changed =
      !port.device->is_switch() && (next.neighbor_mtu() != port.info.neighbor_mtu() ||
                                    next.operational_vls() != port.info.operational_vls());
  port.info = next;
  if (wanted.physical_state() != PhysicalState::no_change && port.number != 0) {
    set_physical_state(port, wanted.physical_state());
  } else if (host_link_changed) {
    change_state(port, PortState::down);
  } else if (may_enter && wanted.state() != PortState::no_change) {
    change_state(port, wanted.state());
  }
  return true;
}

}  // namespace weft::sim
