#include "weft/sim/devices/habits.hpp"

#include "weft/wire/tables.hpp"

namespace weft::sim {
namespace {

/// As often under 1 ms as between 100 ms and 1 s, say.
Duration any_magnitude(Random& random, Duration least, unsigned doublings) {
  const Duration floor = least * (1U << random.below(doublings));
  return floor + Duration(random.below(floor.count()));
}

}  // namespace

Duration Habits::time_for(const wire::Smp& smp) const {
  for (const AttributeTime& each : attribute_times) {
    if (each.attribute == smp.attribute_id() && each.method == smp.method() &&
        (smp.attribute_modifier() & each.modifier_bits) == each.modifier_bits)
      return each.time;
  }
  return smp_time;
}

Habits draw_vport_habits(Habits plain, Random& random) {
  if (random.chance(0.4)) plain.vport_traps = static_cast<Habits::VPortTraps>(random.between(1, 3));
  for (bool* habit :
       {&plain.clears_vport_change_by_zero, &plain.loses_vport_enable, &plain.has_separate_vport0,
        &plain.resets_vport_keys, &plain.always_needs_grh})
    *habit = random.chance(0.3);
  return plain;
}

Habits draw_rough_habits(Habits plain, Random& random) {
  using std::chrono::microseconds;
  using std::chrono::milliseconds;
  using wire::Method;
  constexpr double kSome = 0.2;
  Habits habits = std::move(plain);
  habits.queues_transit = true;
  if (random.chance(kSome)) {
    habits.attribute_times = {
        {wire::PortInfo::kId, Method::set, 4 * habits.smp_time},
        {wire::PKeyTable::kId, Method::set, 2 * habits.smp_time},
        {wire::SlToVlTable::kId, Method::set, milliseconds(random.between(100, 700)),
         wire::SlToVlTable::kEveryOutputPort}};
  }
  if (random.chance(kSome)) habits.busy_share = 0.02;
  habits.ignores_unknown_attributes = random.chance(kSome);

  if (random.chance(kSome)) habits.down_time = any_magnitude(random, milliseconds(1), 12);
  if (random.chance(kSome)) habits.state_lag = any_magnitude(random, microseconds(200), 8);
  habits.hides_failed_transitions = random.chance(kSome);
  if (random.chance(kSome)) habits.base_port0_state = static_cast<wire::PortState>(random.below(3));

  if (random.chance(kSome)) {
    habits.multicast_top = random.chance(0.5) ? Habits::MulticastTop::refused
                                              : Habits::MulticastTop::refused_for_groups;
  }
  habits.refuses_switch_lifetime = random.chance(kSome / 2);
  habits.refuses_error_thresholds = random.chance(kSome / 2);
  habits.keeps_port0_lanes = random.chance(kSome);

  habits.withholds_extended_speeds = random.chance(kSome);
  habits.refuses_extended_modifier = !habits.withholds_extended_speeds && random.chance(kSome / 2);
  habits.blanks_basic_speed = random.chance(kSome);
  return habits;
}

}  // namespace weft::sim
