#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/base/time.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/smp.hpp"

namespace weft::sim {

/// An SMP that takes a device another time than the others do.
struct AttributeTime {
  wire::AttributeId attribute = 0;
  wire::Method method = wire::Method::get;
  Duration time{};
  std::uint32_t modifier_bits = 0;  // that it must have
};

/// Where a device differs from an ideal one. These outlast a reboot.
struct Habits {
  enum class MulticastTop : std::uint8_t {
    taken,
    refused,
    refused_for_groups,  // it takes only the values that mean "no group" and "no limit"
  };

  /// Where firmware finds the index of a virtual port in a modifier.
  enum class VPortModifier : std::uint8_t {
    upper_half,
    lower_half,   // with the block in the upper
    by_function,  // in the upper half, but 0 is the first function
    only_zero,    // it refuses any other modifier
  };
  enum class VPortTraps : std::uint8_t { vendor, generic, once_until_cleared, none };

  /// How long it works on one SMP, and how many it holds before it drops the next.
  Duration smp_time = std::chrono::microseconds(10);
  std::uint32_t smp_queue = 16;
  /// Directed SMPs that a switch passes on, either way, wait in that queue too.
  bool queues_transit = false;
  std::vector<AttributeTime> attribute_times;
  double busy_share = 0;  // of the SMPs, which it answers with Busy
  bool ignores_unknown_attributes = false;

  /// How long its links stay Down, when they train or are taken through Down.
  Duration down_time{};
  /// How long its end of a link takes to change state. The reply to the Set shows the old one.
  Duration state_lag{};
  /// It answers a change of state that cannot be made with success, and the state that it has.
  bool hides_failed_transitions = false;
  /// What a base port 0 shows in place of Active.
  std::optional<wire::PortState> base_port0_state;

  MulticastTop multicast_top = MulticastTop::taken;
  bool refuses_switch_lifetime = false;
  bool refuses_error_thresholds = false;
  bool refuses_port0_keys = false;
  /// An enhanced port 0 runs on one VL, whatever its VLCap, and refuses more.
  bool keeps_port0_lanes = false;

  /// PortInfo shows no extended speed unless bit 31 of the modifier is set.
  bool withholds_extended_speeds = false;
  bool refuses_extended_modifier = false;
  /// LinkSpeedActive is 0 while an extended speed is.
  bool blanks_basic_speed = false;

  // What is not known of adapters with virtual ports.
  VPortModifier vport_modifier = VPortModifier::upper_half;
  VPortTraps vport_traps = VPortTraps::vendor;
  bool clears_vport_change_by_zero = false;
  bool loses_vport_enable = false;  // when its link goes down
  /// Virtual port 0 has a state and a P_Key table of its own, which confine the physical port too.
  bool has_separate_vport0 = false;
  bool resets_vport_keys = false;    // when a function goes down
  bool needs_union_of_keys = false;  // it refuses a virtual port the keys that its own table lacks
  bool hides_vport_capability = false;  // from PortInfo; only GeneralInfo shows it
  bool always_needs_grh = false;        // also from a virtual port with a LID of its own

  Duration time_for(const wire::Smp& smp) const;
};

/// `plain` with queues in transit, and with some of every other habit.
Habits draw_rough_habits(Habits plain, Random& random);

/// `plain` with some of the habits under which virtual ports can still be managed.
Habits draw_vport_habits(Habits plain, Random& random);

}  // namespace weft::sim
