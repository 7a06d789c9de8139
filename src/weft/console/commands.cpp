#include "weft/console/commands.hpp"

#include <algorithm>
#include <array>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/console/finding_log.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/lookup.hpp"
#include "weft/console/questions.hpp"
#include "weft/console/tenants/commands.hpp"
#include "weft/console/times.hpp"
#include "weft/diag/drains.hpp"
#include "weft/sm/plan/usable_cabling.hpp"

namespace weft::console {
namespace {

constexpr auto kVerbNames = std::to_array<std::string_view>(
    {"reload", "rebalance", "drain", "restore", "forget", "step-down", "acknowledge", "partition"});
constexpr std::size_t kLongestRemark = 200;
constexpr std::uint64_t kLongestAcknowledgement = std::uint64_t{366} * 24 * 3600;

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

/// A finding by its number, or each node that a name stands for.
Result<void> read_subjects(const View& view, std::string_view typed, Command& command) {
  using Of = orders::Acknowledgement::Of;
  for (const diag::Finding& finding : *view.findings) {
    if (!equal_ignoring_case(name_of_finding(finding.id), trimmed(typed))) continue;
    command.subjects = {{Of::finding, finding.id}};
    command.part = finding.where.place;
    command.part_name = fmt::format("the finding {}", name_of_finding(finding.id));
    return {};
  }
  const auto nodes = find_node_or_computer(*view.chart, typed);
  if (!nodes) return fail("that is no finding's number, and {}", nodes.error().message);
  if (nodes->front().number != 0 && view.chart->topology.node(nodes->front().node).is_switch())
    return fail("for one port of a switch, give the finding's number, as 'weft status' shows it");
  for (const PortRef node : *nodes)
    command.subjects.emplace_back(Of::node, view.chart->topology.node(node.node).guid.value);
  command.part = view.chart->place_of({nodes->front().node, 0});
  command.part_name = printable(typed);
  return {};
}

Result<void> read_acknowledgement(const View& view, const Request& request, double now,
                                  Command& command) {
  if (auto read = read_subjects(view, request.parameter("node"), command); !read) return read;
  if (request.parameter("undo") == "1") return {};
  const std::string reason = printable(request.parameter("reason"));
  if (reason.empty() || reason.size() > kLongestRemark)
    return fail("give a reason of up to {} characters, with --reason", kLongestRemark);
  const std::optional<std::uint64_t> time = parse_time_span(request.parameter("for"));
  if (!time || *time == 0 || *time > kLongestAcknowledgement)
    return fail("say for how long, up to a year, such as --for 90m, 12h or 7d");
  command.acknowledgement = {static_cast<std::uint64_t>(now) + *time, command.by, reason};
  return {};
}

}  // namespace

Result<Command> parse_command(const View& view, const Request& request, double now) {
  const auto* name = std::ranges::find_if(kVerbNames, [&](std::string_view verb) {
    return request.path == fmt::format("{}{}", kApiPath, verb);
  });
  if (name == kVerbNames.end()) return fail("there is no such command");
  Command command{static_cast<Command::Verb>(name - kVerbNames.begin())};
  command.policy_before = view.charted_policy;
  command.by = printable(request.parameter("by").substr(0, kLongestRemark));
  if (command.verb == Command::Verb::reload) return command;
  if (view.is_watched && command.verb != Command::Verb::acknowledge &&
      command.verb != Command::Verb::forget)
    return fail("a monitor changes nothing in the fabric. Ask its subnet manager.");
  if (const auto ready = require_fabric(view); !ready) return fail(ready);
  if (command.verb == Command::Verb::acknowledge)
    return read_acknowledgement(view, request, now, command).map([&] { return command; });
  if (command.verb == Command::Verb::partition)
    return read_partition_change(view, request, command).map([&] { return command; });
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
  return objection(request, "Not drained: " + safe.error().message);
}

std::string describe_command(const Command& command) {
  using Verb = Command::Verb;
  const auto asked = [&](std::string_view what) {
    return fmt::format("Asked {}to {}.", command.by.empty() ? "" : "by " + command.by + " ", what);
  };
  switch (command.verb) {
    case Verb::reload: return asked("reload the policy");
    case Verb::rebalance: return asked("rebalance the routes");
    case Verb::drain: return asked("drain " + command.part_name);
    case Verb::restore: return asked("restore " + command.part_name);
    case Verb::forget: return asked("forget what is down");
    case Verb::step_down: return asked("step down");
    case Verb::partition: return asked(command.part_name);
    case Verb::acknowledge: break;
  }
  if (!command.acknowledgement) return asked("end the acknowledgement of " + command.part_name);
  return asked(fmt::format("acknowledge {} until {} ({})", command.part_name,
                           clock_time(static_cast<double>(command.acknowledgement->until)),
                           command.acknowledgement->reason));
}

orders::Keeper::Edit decision_of(const Command& command,
                                 std::shared_ptr<const policy::Policy> files, double now) {
  using Verb = Command::Verb;
  if (command.verb != Verb::drain && command.verb != Verb::restore &&
      command.verb != Verb::acknowledge && command.verb != Verb::partition)
    return {};
  return [command, files = std::move(files), now](orders::Draft& draft, const orders::Orders&) {
    if (command.verb == Verb::partition)
      return change_partition(draft, command.partition, files->partitions);
    if (command.verb == Verb::acknowledge)
      return acknowledge(draft, command.subjects, command.acknowledgement,
                         static_cast<std::uint64_t>(now));
    set_drained(draft, command.part, command.verb == Verb::drain);
    return Result<void>();
  };
}

}  // namespace weft::console
