#pragma once

// What one input of the fuzzer for replies says: the site, who lies about what, and what happens.

#include <span>
#include <vector>

#include "input.hpp"
#include "reply_liar.hpp"
#include "weft/wire/adaptive.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/performance.hpp"
#include "weft/wire/sm_info.hpp"
#include "weft/wire/tables.hpp"

namespace weft::fuzz {

/// The nodes of the fabric, by NodeIndex. Each leaf has a trunk to each spine, on its ports 1 and
/// 2. host0, which runs the manager, and host1 are on leaf0; host2 and host3 on leaf1; host4 on
/// leaf2.
enum class Device : NodeIndex {
  leaf0,
  leaf1,
  leaf2,
  spine0,  // the directed routes to the other leaves start out through this one
  spine1,
  host0,
  host1,
  host2,
  host3,
  host4,
};
inline constexpr NodeIndex kDevices = 10;

constexpr NodeIndex index_of(Device device) { return static_cast<NodeIndex>(device); }

enum class Event : std::uint8_t {
  light_sweep,
  full_sweep,
  restart_manager,
  take_over,  // from NVIDIA's manager, with nothing stored
  reboot_victim,
  replug_victim,
  replug_trunk,
  change_partitions,
  query_sa,
  ask_console,
};
inline constexpr std::size_t kEvents = 10;

struct Script {
  Device victim = Device::host3;
  std::vector<Lie> lies;
  /// These follow the first sweep.
  std::vector<Event> events;

  bool partitions = false;
  bool qos = false;
  bool m_key = false;
  bool two_lids_a_port = false;
  bool enhanced_port0 = false;
  bool qdr = false;  // so that the manager asks about FDR10
  bool hosts_join = false;
  bool polls_counters = false;
};

struct Subject {
  wire::AttributeId attribute = 0;
  std::span<const wire::Field> fields;
  bool is_performance = false;
};

template <class Attribute>
constexpr Subject subject_of(bool is_performance = false) {
  return {Attribute::kId, Attribute::kFields, is_performance};
}

/// Those that decide the most appear most often.
inline constexpr std::array kSubjects{
    subject_of<wire::PortInfo>(),
    subject_of<wire::PortInfo>(),
    subject_of<wire::PortInfo>(),
    subject_of<wire::PortInfo>(),
    subject_of<wire::PortInfo>(),
    subject_of<wire::PortInfo>(),
    subject_of<wire::NodeInfo>(),
    subject_of<wire::NodeInfo>(),
    subject_of<wire::SwitchInfo>(),
    subject_of<wire::SwitchInfo>(),
    subject_of<wire::NodeDescription>(),
    subject_of<wire::GuidInfo>(),
    subject_of<wire::PKeyTable>(),
    subject_of<wire::SlToVlTable>(),
    subject_of<wire::VlArbitrationTable>(),
    subject_of<wire::LinearForwardingTable>(),
    subject_of<wire::MulticastForwardingTable>(),
    subject_of<wire::SmInfo>(),
    subject_of<wire::MlnxPortInfo>(),
    subject_of<wire::VendorCapabilities>(),
    subject_of<wire::ArInfo>(),
    subject_of<wire::PrivateLftInfo>(),
    Subject{wire::ArForwardingTable::kId, wire::LinearForwardingTable::kFields},
    subject_of<wire::ClassPortInfo>(true),
    subject_of<wire::PortCounters>(true),
    subject_of<wire::PortCountersExtended>(true)};

constexpr Guid guid_of(NodeIndex node, PortNumber port = 0) {
  return Guid(0x1000 * (node + 1) + port);
}

/// Of a table one entry, and of a longer field one byte.
inline wire::Field choose_field(std::span<const wire::Field> fields, Input& input) {
  wire::Field field = fields[input.byte() % fields.size()];
  const unsigned part = input.byte();
  if (field.width <= 64) {
    field.offset += part % field.count * field.width;
  } else {
    field.offset += part % (field.width / 8) * 8;
    field.width = 8;
  }
  return field;
}

inline std::uint64_t choose_value(const wire::Field& field, Input& input) {
  const unsigned kind = input.byte() % 8;
  const unsigned small = input.byte();
  switch (kind) {
    case 0: return 0;
    case 1: return ~std::uint64_t{0} >> (64 - field.width);
    case 2: return std::uint64_t{1} << small % field.width;
    case 3: return small % 16;
    case 4: return field.width == 64 ? guid_of(small / 2 % kDevices, small % 2).value : small;
    default: break;
  }
  std::uint64_t value = small;
  for (unsigned bits = 8; bits < field.width; bits += 8) value = value << 8U | input.byte();
  return value & ~std::uint64_t{0} >> (64 - field.width);
}

inline Lie read_lie(Input& input) {
  using enum Lie::Change;
  using enum Lie::Replies;
  const Subject& subject = kSubjects[input.byte() % kSubjects.size()];
  Lie lie{.attribute = subject.attribute, .is_performance = subject.is_performance};
  const unsigned place = input.byte() % 16;
  lie.is_in_header = place >= 13;
  lie.field = choose_field(lie.is_in_header ? wire::Smp::kFields : subject.fields, input);
  if (place >= 14) lie.field = wire::Smp::Fields::smp_status;
  lie.value = choose_value(lie.field, input);
  lie.change = input.one_of({replace, replace, replace, replace, flip, flip, count_up, lose_reply});
  lie.replies = input.one_of({all, all, all, to_gets, to_sets, every_other});
  if (const unsigned modifier = input.byte(); modifier >= 192) lie.modifier = modifier % 5;
  if (const unsigned skips = input.byte(); skips >= 128) lie.skips = skips % 32;
  if (const unsigned times = input.byte(); times >= 192) lie.times = 1 + times % 4;
  return lie;
}

inline Script read_script(Input input) {
  constexpr std::size_t kMostLies = 4;
  using enum Device;
  Script script{.victim = input.one_of({host3, spine0, leaf2, spine1, host1})};
  unsigned options = input.byte();
  for (bool* option :
       {&script.partitions, &script.qos, &script.m_key, &script.two_lids_a_port,
        &script.enhanced_port0, &script.qdr, &script.hosts_join, &script.polls_counters}) {
    *option = (options & 1U) != 0;
    options >>= 1U;
  }
  for (unsigned count = input.byte() % 4; count > 0; --count)
    script.events.push_back(static_cast<Event>(input.byte() % kEvents));
  while (!input.empty() && script.lies.size() < kMostLies) script.lies.push_back(read_lie(input));
  return script;
}

}  // namespace weft::fuzz
