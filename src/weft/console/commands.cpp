#include "weft/console/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"
#include "weft/console/drain_check.hpp"
#include "weft/console/lookup.hpp"
#include "weft/console/questions.hpp"
#include "weft/diag/drains.hpp"

namespace weft::console {
namespace {

constexpr auto kVerbNames =
    std::to_array<std::string_view>({"reload", "rebalance", "drain", "restore", "forget"});

/// What was drained may since have lost its cable, or have gone from the chart.
Result<diag::Place> find_drained(const View& view, std::string_view typed) {
  const diag::Chart& chart = *view.chart;
  const auto places = find_places(chart, typed);
  const auto part = find_switch_or_cable(chart, typed);
  for (const diag::Place& drained : view.drained) {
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
