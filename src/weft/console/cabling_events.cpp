#include "weft/console/cabling_events.hpp"

#include <optional>

#include "weft/base/text.hpp"

namespace weft::console {
namespace {

using diag::Chart;
using diag::Condition;
using diag::Gravity;

// The links of a switch that has booted train one after another.
constexpr Duration kTrainingTime = std::chrono::minutes(1);

std::optional<Event> switch_event(const Chart& before, const Chart& now, NodeIndex node,
                                  const RecentBoots& boots) {
  const diag::NamedPlace where = name_place(now, {node, 0});
  const PortRef known = before.find(where.place);
  const bool was_there = known && before.is_present(known.node);
  const auto event = [&](Gravity gravity, std::string_view what) {
    return Event{gravity, where, fmt::format("The switch {} {}.", now.topology.name(node), what)};
  };
  if (!now.is_present(node)) {
    if (!was_there) return std::nullopt;
    return event(diag::count_hosts_on(now, node) != 0 ? Gravity::error : Gravity::warning,
                 "went down");
  }
  if (known && boots.fresh.contains(where.place)) {
    return event(was_there ? Gravity::warning : Gravity::note, "has rebooted");
  }
  return was_there ? std::nullopt : std::optional(event(Gravity::note, "came up"));
}

}  // namespace

std::vector<Event> list_cabling_events(const Chart& before, const Chart& now,
                                       const RecentBoots& boots) {
  std::vector<Event> events;
  std::vector<bool> announced(now.nodes.size());
  for (const NodeIndex node : now.topology.switches()) {
    std::optional<Event> event = switch_event(before, now, node, boots);
    announced[node] = event.has_value();
    if (event) events.push_back(std::move(*event));
  }
  const auto is_training = [&](PortRef end) {
    return now.topology.node(end.node).is_switch() &&
           boots.earlier.has_booted(now, end, boots.now - kTrainingTime);
  };
  for (const PortRef end : now.changed_links ? *now.changed_links : now.links) {
    const PortRef far = now.topology.port(end).peer;
    const PortRef was = before.find(now.place_of(end));
    const bool is_known = was && before.topology.port(was).peer &&
                          before.place_of(before.topology.port(was).peer) == now.place_of(far);
    const bool was_up = is_known && before.facts(was).link != Condition::down;
    const bool is_up = now.facts(end).link != Condition::down;
    if (is_up == was_up || announced[end.node] || announced[far.node]) continue;
    if (is_up && is_known && (is_training(end) || is_training(far))) continue;
    const bool is_lost_trunk = !is_up && now.topology.node(far.node).is_switch();
    events.push_back(
        {is_lost_trunk ? Gravity::warning : Gravity::note, name_place(now, end),
         fmt::format("The link {} {}.", now.cable_name(end), is_up ? "came up" : "went down")});
  }
  return events;
}

}  // namespace weft::console
