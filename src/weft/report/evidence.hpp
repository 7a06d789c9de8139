#pragma once

// What Gets can tell of a fabric's devices. It holds no PortInfo, and so no M_Key.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/fabric/forwarding_tables.hpp"
#include "weft/sim/network/options.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::report {

/// What would be true of an ideal device.
enum class Assumption : std::uint8_t {
  base_port0_is_active,
  port0_uses_its_lanes,
  shows_extended_speeds,
  takes_extended_modifier,
  shows_basic_speed,
  is_never_busy,
  refuses_unknown_attributes,
  routes_statically,
  has_one_lft,
  announces_virtual_ports,
  selects_virtual_ports,
  shares_keys_with_vport0,
  announces_short_time,
  answers_as_announced,
  passes_smps_at_once,
};

struct PortCaps {
  wire::Mtu mtu = wire::Mtu::bytes_4096;
  wire::DataLanes lanes = wire::DataLanes::one;
};

struct Capacities {
  sim::DeviceCaps tables;
  PortCaps port0;
  PortCaps cable_ports;
};

struct AnswerTime {
  Duration least = Duration::max();
  Duration most{};
};

struct DeviceEvidence {
  /// Nothing if the device did not answer.
  std::optional<Capacities> capacities;
  std::uint32_t revision = 0;
  std::uint32_t capability_mask = 0;
  std::uint16_t capability_mask2 = 0;
  Duration announced_time{};
  wire::PortState base_port0_state = wire::PortState::active;

  /// Round trips of directed Gets that were alone on the way, and were answered at the first try.
  std::map<wire::AttributeId, AnswerTime> round_trips;
  /// The part of each that the switches on the way took.
  Duration transit_time{};
  unsigned answers = 0;
  unsigned busy_answers = 0;

  /// Whether each held. One that could not be tested is absent.
  std::map<Assumption, bool> verdicts;

  bool breaks(Assumption assumption) const {
    const auto verdict = verdicts.find(assumption);
    return verdict != verdicts.end() && !verdict->second;
  }
  Duration own_time(const AnswerTime& round_trip) const {
    return std::max<Duration>(round_trip.least - transit_time, std::chrono::microseconds(1));
  }
};

/// How the fabric bore the survey and the reading of its tables, at full speed.
struct PathEvidence {
  std::size_t window = 0;
  std::uint64_t gets = 0;
  std::uint64_t retries = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t busy_answers = 0;
  Duration time{};
};

struct Evidence {
  Topology topology;
  ForwardingTables tables;
  std::vector<std::string> faults;
  std::vector<DeviceEvidence> devices;  // by NodeIndex
  PathEvidence path;
};

}  // namespace weft::report
