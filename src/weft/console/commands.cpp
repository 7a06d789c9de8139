#include "weft/console/commands.hpp"

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"
#include "weft/console/lookup.hpp"
#include "weft/console/questions.hpp"
#include "weft/diag/drains.hpp"
#include "weft/sm/plan/usable_cabling.hpp"

namespace weft::console {
namespace {

constexpr auto kVerbNames =
    std::to_array<std::string_view>({"reload", "rebalance", "drain", "restore", "forget"});

/// What was drained may since have lost its cable, or have gone from the chart.
Result<Place> find_drained(const View& view, std::string_view typed) {
  const diag::Chart& chart = *view.chart;
  const auto places = find_places(chart, typed);
  const auto part = find_switch_or_cable(chart, typed);
  for (const Place& drained : view.drained) {
    const std::string port = drained.second != 0 ? fmt::format(":{}", drained.second) : "";
    const PortRef ref = chart.find(drained);
    if (typed == fmt::format("{}{}", drained.first, port) || places == std::vector{ref} ||
        (ref && part == chart.first_end(ref))) {
      return drained;
    }
  }
  if (!part) return fail(part);
  return fail("{} is not drained; 'weft status' lists what is",
              diag::name_part(chart, chart.place_of(*part)));
}

/// The cables that are in use, or would be if nothing were drained.
Topology working_cabling(const diag::Chart& chart) {
  fabric::TopologyBuilder builder(chart.topology);
  for (const PortRef end : chart.links) {
    if (chart.facts(end).link > diag::Condition::drained) builder.disconnect(end);
  }
  return std::move(builder).build();
}

/// Fails if the routes, to do without `part`, would fall back on something drained earlier, which
/// someone may be unplugging. The view must have a subnet.
Result<void> check_drain(const View& view, const Place& part) {
  if (view.drained.empty() || view.drained.contains(part)) return {};
  const diag::Chart& chart = *view.chart;
  if (diag::has_detour(chart, chart.find(part))) return {};
  const Topology working = working_cabling(chart);
  const Topology now = sm::usable_cabling(working, {.avoided = view.drained});
  const sm::Exclusions once_unplugged{.barred = {part}, .avoided = view.drained};
  sm::Exclusions once_drained{.avoided = view.drained};
  once_drained.avoided.insert(part);

  const PortRef manager = view.subnet->inventory.local;
  for (const sm::Exclusions& exclusions : {once_unplugged, once_drained}) {
    const Topology then = sm::usable_cabling(working, exclusions);
    for (const Place& earlier : view.drained) {
      const PortRef place = chart.find(earlier);
      const std::size_t hosts = diag::count_hosts_behind(then, place, manager);
      if (hosts == 0 || hosts <= diag::count_hosts_behind(now, place, manager)) continue;
      return fail(
          "without {}, the routes to {} would cross {}, which is drained. Restore that first.",
          diag::name_part(chart, part), count_of(hosts, "host port"),
          diag::name_part(chart, earlier));
    }
  }
  return {};
}

}  // namespace

Result<Command> parse_command(const View& view, const Request& request) {
  const auto* name = std::ranges::find_if(kVerbNames, [&](std::string_view verb) {
    return request.path == fmt::format("{}{}", kApiPath, verb);
  });
  if (name == kVerbNames.end()) return fail("there is no such command");
  Command command{static_cast<Command::Verb>(name - kVerbNames.begin())};
  command.policy_before = view.charted_policy;
  if (command.verb == Command::Verb::reload) return command;
  if (const auto ready = require_fabric(view); !ready) return fail(ready);
  if (command.verb != Command::Verb::drain && command.verb != Command::Verb::restore)
    return command;

  const std::string_view typed = request.parameter("node");
  const auto part = command.verb == Command::Verb::restore
                        ? find_drained(view, typed)
                        : find_switch_or_cable(*view.chart, typed).map([&](PortRef ref) {
                            return view.chart->place_of(ref);
                          });
  if (!part) return fail(part);
  command.part = *part;
  command.part_name = diag::name_part(*view.chart, *part);
  return command;
}

std::optional<Answer> object_to_command(const View& view, const Command& command,
                                        const Request& request) {
  if (command.verb != Command::Verb::drain) return std::nullopt;
  const Result<void> safe = check_drain(view, command.part);
  if (safe) return std::nullopt;
  Answer answer = confirmation(request, "Not drained: " + safe.error().message);
  answer.shows_fault = true;
  return answer;
}

std::string describe_command(const Command& command) {
  return fmt::format("Asked to {} {}.", kVerbNames.at(static_cast<std::size_t>(command.verb)),
                     command.verb == Command::Verb::reload      ? "the policy"
                     : command.verb == Command::Verb::rebalance ? "the routes"
                     : command.verb == Command::Verb::forget    ? "what is down"
                                                                : command.part_name);
}

}  // namespace weft::console
