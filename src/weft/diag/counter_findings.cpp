#include <fmt/format.h>

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"

namespace weft::diag {
namespace {

constexpr std::uint64_t kManyOldErrors = 100;
constexpr std::uint64_t kManyDiscards = 100;
constexpr float kChokedShare = 0.5F;
constexpr Duration kCongestionMemory = std::chrono::minutes(1);
constexpr std::uint32_t kPollsBeforeComplaint = 3;

struct CableSymptom {
  Counter counter;
  std::string_view noun;
  std::uint64_t for_note;  // in one spell
  std::uint64_t for_warning;
};

// A driver that is loaded again takes its link down once or twice.
constexpr std::array<CableSymptom, kCableCounters.size()> kCableSymptoms{
    {{Counter::symbol_errors, "symbol error", 1, 10},
     {Counter::receive_errors, "receive error", 1, 10},
     {Counter::link_recoveries, "link retraining", 2, 3},
     {Counter::link_downs, "link failure", 3, 4},
     {Counter::link_integrity_errors, "link integrity error", 1, 1},
     {Counter::buffer_overruns, "buffer overrun", 1, 1}}};

struct PortUnderReview {
  const Chart& chart;
  PortRef ref;
  const PortCounters& counters;
  TimePoint now;
  const Excuses& excuses;

  /// A boot takes the link down, and garbles symbols on the way.
  bool is_explained_by_boot(Counter counter, const PortCounters::Spell& spell) const {
    const TimePoint since = spell.last - kErrorSpellGap;
    return (counter == Counter::link_downs || spell.with_link_down) &&
           (excuses.has_booted(chart, ref, since) ||
            excuses.has_booted(chart, chart.topology.port(ref).peer, since));
  }
  PortCounters::Spell rise_of(Counter counter) const {
    const PortCounters::Spell spell = counters.spell(counter, now);
    return spell.polls != 0 ? spell : PortCounters::Spell{};
  }
  std::string far_name() const { return chart.topology.name(chart.topology.port(ref).peer); }
};

void judge_errors(const PortUnderReview& port, std::vector<Finding>& found) {
  std::vector<std::string> rising;
  std::vector<std::string> old;
  Gravity gravity = Gravity::note;
  for (const CableSymptom& symptom : kCableSymptoms) {
    const PortCounters::Spell spell = port.counters.spell(symptom.counter, port.now);
    if (spell.polls == 0) {
      if (spell.count >= kManyOldErrors) old.push_back(count_of(spell.count, symptom.noun));
      continue;
    }
    if (port.is_explained_by_boot(symptom.counter, spell)) continue;
    if (spell.count >= symptom.for_note) rising.push_back(count_of(spell.count, symptom.noun));
    // Any link garbles some symbols as it goes down.
    const bool excused =
        spell.polls == 1 && spell.with_link_down && symptom.counter != Counter::link_downs;
    if (spell.count >= symptom.for_warning && !excused) gravity = Gravity::warning;
  }
  const NamedPlace where = name_place(port.chart, port.ref);
  if (!rising.empty()) {
    found.push_back({FindingKind::link_errors, gravity, where,
                     fmt::format("Errors are rising on the cable {}: {} lately, counted by {}.",
                                 port.chart.cable_name(port.ref), fmt::join(rising, ", "),
                                 port.chart.topology.name(port.ref.node)),
                     gravity == Gravity::note ? "If they go on, reseat or replace the cable."
                                              : "Drain the cable, then reseat or replace it."});
  } else if (!old.empty()) {
    found.push_back({FindingKind::old_errors, Gravity::note, where,
                     fmt::format("The cable {} had {} before weft began to count.",
                                 port.chart.cable_name(port.ref), fmt::join(old, ", ")),
                     "If they rise, reseat or replace the cable."});
  }
}

void judge_stuck_counters(const PortUnderReview& port, std::vector<Finding>& found) {
  std::vector<std::string_view> stuck;
  for (const Counter counter : kCableCounters) {
    if (port.counters.is_stuck(counter)) stuck.push_back(name_of(counter));
  }
  if (stuck.empty()) return;
  const NamedPlace where = name_place(port.chart, port.ref);
  found.push_back(
      {FindingKind::stuck_counters, Gravity::warning, where,
       fmt::format("{} has had more errors than it can count, and shows no new ones: {}.",
                   where.name, fmt::join(stuck, ", ")),
       "Check that cable, and clear the counters with 'perfquery -R'."});
}

void judge_congestion(const PortUnderReview& port, std::vector<Finding>& found) {
  const auto [share, last] = port.counters.congestion();
  const PortCounters::Spell discards = port.rise_of(Counter::transmit_discards);
  const bool waits = share > 0 && port.now - last < kCongestionMemory;
  const bool drops = discards.count >= kManyDiscards && !discards.with_link_down;
  if (!waits && !drops) return;
  std::vector<std::string> signs;
  if (waits) signs.push_back(fmt::format("waited to send for {:.0f}% of the time", 100 * share));
  if (drops) signs.push_back(fmt::format("dropped {} lately", count_of(discards.count, "packet")));
  const NamedPlace where = name_place(port.chart, port.ref);
  found.push_back(
      {FindingKind::congestion, drops || share >= kChokedShare ? Gravity::warning : Gravity::note,
       where,
       fmt::format("{} is congested towards {}: it {}.", where.name, port.far_name(),
                   fmt::join(signs, ", and ")),
       "Look beyond it for a slow link, a stalled host, or many hosts sending to one."});
}

void judge_constraints(const PortUnderReview& port, std::vector<Finding>& found) {
  const std::uint64_t from = port.rise_of(Counter::receive_constraint_errors).count;
  const std::uint64_t to = port.rise_of(Counter::transmit_constraint_errors).count;
  const Guid far = port.chart.topology.port(port.chart.topology.port(port.ref).peer).guid;
  if ((from == 0 && to == 0) || port.excuses.managers.contains(far)) return;
  const NamedPlace where = name_place(port.chart, port.ref);
  found.push_back(
      {FindingKind::key_violation, Gravity::warning, where,
       fmt::format("{} dropped {} {} {} lately, for a partition that it is not in.", where.name,
                   count_of(std::max(from, to), "packet"), from >= to ? "from" : "to",
                   port.far_name()),
       "Check that host's partitions with 'weft ports', and the P_Key that its jobs use."});
}

}  // namespace

std::vector<Finding> judge_counters(const Chart& chart, const Counters& counters, TimePoint now,
                                    const Excuses& excuses) {
  std::vector<Finding> found;
  std::vector<NodeIndex> mute;
  for (NodeIndex node = 0; node < chart.present_nodes; ++node) {
    const fabric::Node& device = chart.topology.node(node);
    const auto polled = counters.nodes.find(device.guid);
    if (polled == counters.nodes.end()) continue;
    if (polled->second.failed_polls >= kPollsBeforeComplaint && chart.nodes[node].reachable) {
      mute.push_back(node);
    }
    const std::vector<PortCounters>& ports = polled->second.ports;
    for (PortNumber number = 1; number < ports.size() && number <= device.port_count; ++number) {
      const PortUnderReview port{chart, {node, number}, ports[number], now, excuses};
      const Chart::PortFacts& facts = chart.facts(port.ref);
      if (!port.counters.has_history() || facts.link == Condition::down || facts.drained) continue;
      judge_errors(port, found);
      judge_stuck_counters(port, found);
      judge_congestion(port, found);
      judge_constraints(port, found);
    }
  }
  if (mute.empty()) return found;
  found.push_back(
      {FindingKind::no_counters,
       Gravity::note,
       {},
       fmt::format("{} no counters, such as {}.", count_of(mute.size(), "node gives", "nodes give"),
                   chart.topology.name(mute.front())),
       "Try perfquery on it, and check its firmware."});
  return found;
}

}  // namespace weft::diag
