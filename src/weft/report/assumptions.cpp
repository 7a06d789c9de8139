#include "weft/report/assumptions.hpp"

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"

namespace weft::report {
namespace {

struct AssumptionRow {
  Assumption assumption;
  std::string_view name;
  std::string_view text;
  std::string_view habit{};  // of a device that breaks it, if one word says it all
};

constexpr auto kAssumptions = std::to_array<AssumptionRow>({
    {Assumption::base_port0_is_active, "base_port0_is_active", "A base port 0 shows Active."},
    {Assumption::port0_uses_its_lanes, "port0_uses_its_lanes",
     "An enhanced port 0 runs on all the VLs of its VLCap.", "keeps-port0-lanes"},
    {Assumption::shows_extended_speeds, "shows_extended_speeds",
     "PortInfo shows extended speeds without bit 31 of the modifier.", "withholds-extended-speeds"},
    {Assumption::takes_extended_modifier, "takes_extended_modifier",
     "A device with extended speeds takes that bit.", "refuses-extended-modifier"},
    {Assumption::shows_basic_speed, "shows_basic_speed",
     "LinkSpeedActive is not 0 while an extended speed is active.", "blanks-basic-speed"},
    {Assumption::is_never_busy, "is_never_busy", "No Get is answered with Busy."},
    {Assumption::refuses_unknown_attributes, "refuses_unknown_attributes",
     "A Get of an unknown attribute is answered.", "ignores-unknown"},
    {Assumption::routes_statically, "routes_statically", "Adaptive routing is off."},
    {Assumption::has_one_lft, "has_one_lft", "Private LFTs are off."},
    {Assumption::announces_virtual_ports, "announces_virtual_ports",
     "An adapter that has VirtualizationInfo says so in CapabilityMask2.",
     "vport-hides-capability"},
    {Assumption::selects_virtual_ports, "selects_virtual_ports",
     "The upper half of the modifier selects the virtual port.", "vport-index-low"},
    {Assumption::shares_keys_with_vport0, "shares_keys_with_vport0",
     "Virtual port 0 shows the P_Keys of the physical port.", "vport0-separate"},
    {Assumption::announces_short_time, "announces_short_time",
     "RespTimeValue is within the time that weft waits for a Get."},
    {Assumption::answers_as_announced, "answers_as_announced",
     "Answers come within RespTimeValue."},
    {Assumption::passes_smps_at_once, "passes_smps_at_once",
     "A directed SMP takes little longer than one routed by LID."},
});

std::string time_habit(std::string_view name, Duration time) {
  return fmt::format("{}={}us", name, std::chrono::round<std::chrono::microseconds>(time).count());
}

void add_times(const DeviceEvidence& device, std::vector<std::string>& words) {
  const auto node_info = device.round_trips.find(wire::NodeInfo::kId);
  if (node_info == device.round_trips.end()) return;
  const Duration usual = device.own_time(node_info->second);
  words.push_back(time_habit("smp-time", usual));
  for (const auto& [attribute, round_trip] : device.round_trips) {
    const Duration own = device.own_time(round_trip);
    if (std::chrono::abs(own - usual) > usual / 2)
      words.push_back(time_habit(fmt::format("get:{:#x}", attribute), own));
  }
}

std::vector<std::string> habits_of(const DeviceEvidence& device) {
  std::vector<std::string> words;
  add_times(device, words);
  for (const AssumptionRow& row : kAssumptions) {
    if (!row.habit.empty() && device.breaks(row.assumption)) words.emplace_back(row.habit);
  }
  if (device.breaks(Assumption::base_port0_is_active))
    words.push_back(fmt::format("port0-state={}", static_cast<unsigned>(device.base_port0_state)));
  if (device.busy_answers > 0) {
    words.push_back(
        fmt::format("busy={}", std::max(1U, 100 * device.busy_answers / device.answers)));
  }
  return words;
}

/// Unless most devices show otherwise, switches are taken to, which is the harsher guess.
bool switches_queue_transit(const Evidence& evidence) {
  int balance = 0;
  for (const DeviceEvidence& device : evidence.devices) {
    if (device.verdicts.contains(Assumption::passes_smps_at_once))
      balance += device.breaks(Assumption::passes_smps_at_once) ? 1 : -1;
  }
  return balance >= 0;
}

}  // namespace

std::vector<Outcome> judge_assumptions(const Evidence& evidence) {
  std::vector<Outcome> outcomes;
  for (const AssumptionRow& row : kAssumptions) {
    Outcome& outcome = outcomes.emplace_back(Outcome{row.name, row.text});
    for (NodeIndex node = 0; node < evidence.devices.size(); ++node) {
      if (evidence.devices[node].verdicts.contains(row.assumption)) ++outcome.tested;
      if (evidence.devices[node].breaks(row.assumption)) outcome.broken_by.push_back(node);
    }
  }
  return outcomes;
}

std::vector<std::vector<std::string>> describe_habits(const Evidence& evidence,
                                                      std::span<const Refusal> refusals) {
  std::vector<std::vector<std::string>> habits;
  std::ranges::transform(evidence.devices, std::back_inserter(habits), habits_of);
  const bool queues_transit = switches_queue_transit(evidence);
  for (const NodeIndex node : evidence.topology.switches()) {
    if (queues_transit) habits[node].emplace_back("queues-transit");
    // No Get shows the depth of a queue, but the window that losses have left is near it.
    if (queues_transit && evidence.path.retries > 0)
      habits[node].push_back(fmt::format("smp-queue={}", evidence.path.window));
  }
  for (const Refusal& refusal : refusals) {
    if (!refusal.node || refusal.habit.empty()) continue;
    std::vector<std::string>& words = habits[*refusal.node];
    if (std::ranges::find(words, refusal.habit) == words.end()) words.emplace_back(refusal.habit);
  }
  return habits;
}

}  // namespace weft::report
