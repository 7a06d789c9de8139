#include "weft/sim/script/habit_text.hpp"

#include <algorithm>
#include <array>

#include "weft/base/scanner.hpp"
#include "weft/base/suggestion.hpp"
#include "weft/base/text.hpp"
#include "weft/sim/script/arguments.hpp"

namespace weft::sim {
namespace {

constexpr Duration kLongestHabit = std::chrono::minutes(1);
constexpr std::uint64_t kDeepestQueue = 65536;

struct HabitKind {
  std::string_view name;
  bool (*read)(Habits&, std::string_view value);
};

template <auto kField, auto kValue = true>
bool read_flag(Habits& habits, std::string_view value) {
  habits.*kField = kValue;
  return value.empty();
}

std::optional<Duration> parse_time(std::string_view value) {
  const std::optional<Duration> time = parse_duration(value);
  return time <= kLongestHabit ? time : std::nullopt;
}

template <Duration Habits::* kField>
bool read_time(Habits& habits, std::string_view value) {
  habits.*kField = parse_time(value).value_or(Duration());
  return parse_time(value).has_value();
}

bool read_queue(Habits& habits, std::string_view value) {
  const std::uint64_t depth = parse_number(value).value_or(0);
  habits.smp_queue = static_cast<std::uint32_t>(depth);
  return depth >= 1 && depth <= kDeepestQueue;
}

bool read_busy_percent(Habits& habits, std::string_view value) {
  if (value.ends_with('%')) value.remove_suffix(1);
  const std::optional<std::uint64_t> percent = parse_number(value);
  habits.busy_share = static_cast<double>(percent.value_or(0)) / 100;
  return percent && *percent <= 100;
}

bool read_port0_state(Habits& habits, std::string_view value) {
  const std::optional<std::uint64_t> state = parse_number(value);
  habits.base_port0_state = static_cast<wire::PortState>(state.value_or(0));
  return state && *state <= 15;
}

bool forget_habits(Habits& habits, std::string_view value) {
  habits = {.smp_time = habits.smp_time, .smp_queue = habits.smp_queue};
  return value.empty();
}

constexpr std::array kHabitKinds = std::to_array<HabitKind>({
    {"none", forget_habits},
    {"smp-time", read_time<&Habits::smp_time>},
    {"smp-queue", read_queue},
    {"queues-transit", read_flag<&Habits::queues_transit>},
    {"busy", read_busy_percent},
    {"ignores-unknown", read_flag<&Habits::ignores_unknown_attributes>},
    {"down-time", read_time<&Habits::down_time>},
    {"state-lag", read_time<&Habits::state_lag>},
    {"hides-failed-transitions", read_flag<&Habits::hides_failed_transitions>},
    {"port0-state", read_port0_state},
    {"refuses-mft-top", read_flag<&Habits::multicast_top, Habits::MulticastTop::refused>},
    {"refuses-mft-top-for-groups",
     read_flag<&Habits::multicast_top, Habits::MulticastTop::refused_for_groups>},
    {"refuses-lifetime", read_flag<&Habits::refuses_switch_lifetime>},
    {"refuses-thresholds", read_flag<&Habits::refuses_error_thresholds>},
    {"refuses-port0-keys", read_flag<&Habits::refuses_port0_keys>},
    {"keeps-port0-lanes", read_flag<&Habits::keeps_port0_lanes>},
    {"withholds-extended-speeds", read_flag<&Habits::withholds_extended_speeds>},
    {"refuses-extended-modifier", read_flag<&Habits::refuses_extended_modifier>},
    {"blanks-basic-speed", read_flag<&Habits::blanks_basic_speed>},
    {"vport-index-low", read_flag<&Habits::vport_modifier, Habits::VPortModifier::lower_half>},
    {"vport-index-by-function",
     read_flag<&Habits::vport_modifier, Habits::VPortModifier::by_function>},
    {"vport-index-refused", read_flag<&Habits::vport_modifier, Habits::VPortModifier::only_zero>},
    {"vport-traps-generic", read_flag<&Habits::vport_traps, Habits::VPortTraps::generic>},
    {"vport-traps-once", read_flag<&Habits::vport_traps, Habits::VPortTraps::once_until_cleared>},
    {"vport-traps-none", read_flag<&Habits::vport_traps, Habits::VPortTraps::none>},
    {"vport-clears-by-zero", read_flag<&Habits::clears_vport_change_by_zero>},
    {"vport-loses-enable", read_flag<&Habits::loses_vport_enable>},
    {"vport0-separate", read_flag<&Habits::has_separate_vport0>},
    {"vport-resets-keys", read_flag<&Habits::resets_vport_keys>},
    {"vport-needs-union", read_flag<&Habits::needs_union_of_keys>},
    {"vport-hides-capability", read_flag<&Habits::hides_vport_capability>},
    {"vport-needs-grh", read_flag<&Habits::always_needs_grh>},
});

/// `name` is "get:ATTRIBUTE" or "set:ATTRIBUTE".
bool read_attribute_time(Habits& habits, std::string_view name, std::string_view value) {
  const std::optional<std::uint64_t> attribute = parse_number(name.substr(4));
  const std::optional<Duration> time = parse_time(value);
  if (!attribute || *attribute > 0xFFFF || !time) return false;
  const AttributeTime added{static_cast<wire::AttributeId>(*attribute),
                            name.starts_with("set") ? wire::Method::set : wire::Method::get, *time};
  std::erase_if(habits.attribute_times, [&](const AttributeTime& each) {
    return each.attribute == added.attribute && each.method == added.method;
  });
  habits.attribute_times.push_back(added);
  return true;
}

}  // namespace

Result<void> read_habit(Habits& habits, std::string_view word) {
  const std::size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  const std::string_view value = equals == std::string_view::npos ? "" : word.substr(equals + 1);
  const auto* kind = std::ranges::find(kHabitKinds, name, &HabitKind::name);
  const bool is_of_attribute = name.starts_with("get:") || name.starts_with("set:");
  if (kind == kHabitKinds.end() && !is_of_attribute) {
    std::vector<std::string_view> names;
    std::ranges::transform(kHabitKinds, std::back_inserter(names), &HabitKind::name);
    return fail("there is no habit \"{}\"; docs/simulator.md lists them.{}", printable(name),
                did_you_mean(name, names));
  }
  if (is_of_attribute ? read_attribute_time(habits, name, value) : kind->read(habits, value))
    return {};
  return fail("\"{}\" has no value that this habit can take", printable(word));
}

}  // namespace weft::sim
