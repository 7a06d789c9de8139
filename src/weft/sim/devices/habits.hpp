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

  Duration time_for(const wire::Smp& smp) const;
};

/// `plain` with queues in transit, and with some of every other habit.
Habits draw_rough_habits(Habits plain, Random& random);

}  // namespace weft::sim
