#include "weft/console/command_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/questions.hpp"
#include "weft/console/tenants/commands.hpp"
#include "weft/diag/drains.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::console {
namespace {

using Topic = Fault::Topic;
using Verb = Command::Verb;

constexpr std::size_t kMostNamesPrinted = 64;

/// Whether a fault means that a command is not wholly in the devices or on disk.
bool holds_up(Verb verb, Topic topic) {
  if (verb == Verb::step_down || verb == Verb::acknowledge || verb == Verb::partition) return false;
  switch (topic) {
    case Topic::store: return true;
    case Topic::multicast_switches:
    case Topic::multicast_trees: return verb != Verb::forget;
    case Topic::policy:
    case Topic::virtual_keys:
    case Topic::takeover:
    case Topic::standing_groups: return verb == Verb::reload;
    default: return false;
  }
}

std::vector<std::string> faults_in_the_way(const View& view, Verb verb) {
  std::vector<std::string> left;
  for (const Fault& fault : view.faults) {
    const bool is_rival = fault.topic == Topic::election && fault.is_error;
    if (holds_up(verb, fault.topic) || is_rival ||
        (view.has_sweep_failed && fault.topic == Topic::plan)) {
      left.push_back(fault.line());
    }
  }
  return left;
}

/// Running ports that cannot be written to, and may lack what a reload gives them.
void list_unreached(const View& view, bool have_lanes_changed, std::vector<std::string>& left) {
  const Inventory& inventory = view.subnet->inventory;
  const auto may_lack = [&](PortRef ref) {
    if (!ref || (view.plan->managed[ref.node] && inventory.answers(ref))) return false;
    const sm::KeyHolder holder = sm::key_holder(*view.plan, inventory, ref);
    const auto is_held = [&](PKey key) { return policy::allows(inventory.port(ref).p_keys, key); };
    return have_lanes_changed ||
           (holder.capacity != 0 && !std::ranges::all_of(holder.keys, is_held));
  };
  std::vector<PortRef> unreached;
  std::ranges::copy_if(view.plan->topology->endports(), std::back_inserter(unreached),
                       [&](PortRef endport) {
                         return inventory.carries_traffic(endport) &&
                                (may_lack(endport) || may_lack(inventory.peer(endport)));
                       });
  if (!unreached.empty()) {
    left.push_back(fmt::format("{} could not be written to, such as {}.",
                               count_of(unreached.size(), "port"),
                               view.chart->topology.name(unreached.front())));
  }
  if (!view.plan->inlets.empty()) {
    left.push_back(fmt::format("What lies beyond {} does not answer, and could not be written to.",
                               view.chart->topology.name(view.plan->inlets.front())));
  }
  left.insert(left.end(), view.plan->cuts.begin(), view.plan->cuts.end());
}

void report_reload(const View& view, const Command& command, CommandReport& report) {
  const std::vector<std::string>& pending = view.reload.awaiting_restart;
  if (view.subnet && !view.has_sweep_failed) {
    const policy::Policy& now = view.policy->policy();
    const policy::Options& old =
        (command.policy_before ? command.policy_before->policy() : now).options;
    list_unreached(view, old.qos != now.options.qos || (old.qos && old.lanes != now.options.lanes),
                   report.left);
  }
  if (view.subnet && command.policy_before) {
    const auto before = policy::PortPolicy::reapply(command.policy_before, view.chart->topology,
                                                    view.subnet->inventory.local);
    report.key_changes =
        diag::list_key_changes(view.chart->topology, *before, *view.charted_policy);
  }
  if (!pending.empty()) {
    report.result = fmt::format("Reloaded in part. Not in force until a restart: {}.",
                                fmt::join(pending, ", "));
    report.falls_short = true;
  } else if (!report.left.empty()) {
    report.result = "Reloaded, but not wholly in force.";
  } else {
    report.result = view.subnet ? "Reloaded, and in force."
                                : "Reloaded. This manager stands by, and changes nothing.";
  }
}

void report_drain(const View& view, const Command& command, CommandReport& report) {
  const std::size_t hosts = diag::count_hosts_behind(*view.chart, view.chart->find(command.part),
                                                     view.subnet->inventory.local);
  if (hosts != 0) {
    report.result = fmt::format(
        "Drained {} as far as possible. It is the only way to {}, which the work "
        "will cut off. 'weft restore' undoes this.",
        command.part_name, count_of(hosts, "host port"));
    report.falls_short = true;
    return;
  }
  if (view.plan->is_held(command.part)) {
    report.left.emplace_back(
        "A switch that does not answer may still send through it; see 'weft status'.");
  }
  report.result = report.left.empty() ? fmt::format("Drained {}. No route between hosts uses it.",
                                                    command.part_name)
                                      : fmt::format("Drained {} only in part.", command.part_name);
}

CommandReport report_step_down(const View& view) {
  const auto master = std::ranges::find(view.managers, wire::SmState::master, &ManagerEntry::state);
  if (master == view.managers.end() || master->is_self)
    return {.result = "No standby has taken over; see 'weft status'.", .falls_short = true};
  return {.result = fmt::format("Stepped down. The master is on {}.", master->name)};
}

void list_lacking_standbys(const View& view, std::span<const Guid> standbys,
                           std::vector<std::string>& left) {
  for (const Guid standby : standbys) {
    const auto entry = std::ranges::find(view.managers, standby, &ManagerEntry::port_guid);
    left.push_back(
        fmt::format("The standby on {} has not stored it, and may not know of it if it takes over.",
                    entry != view.managers.end() ? entry->name : fmt::format("port {}", standby)));
  }
}

}  // namespace

CommandReport make_report(const View& view, const Command& command, std::span<const Guid> lacking) {
  if (command.verb == Verb::step_down) return report_step_down(view);
  if (command.verb == Verb::reload && view.is_watched) return {.result = "Reloaded."};
  CommandReport report{.left = faults_in_the_way(view, command.verb)};
  list_lacking_standbys(view, lacking, report.left);
  const bool may_stand_by = command.verb == Verb::reload && !command.policy_before;
  const bool is_at_work = view.subnet || (may_stand_by && view.state == wire::SmState::standby);
  if (!is_at_work && !view.has_sweep_failed)
    report.left.emplace_back("This manager is not the master.");
  if (command.verb == Verb::reload) {
    report_reload(view, command, report);
  } else if (!is_at_work || view.has_sweep_failed) {
    report.result = "The change is not in force.";
  } else if (command.verb == Verb::drain) {
    report_drain(view, command, report);
  } else if (command.verb == Verb::partition) {
    report_partition_change(view, command, report);
  } else if (command.verb == Verb::acknowledge) {
    report.result = fmt::format(
        "{} {}.", command.acknowledgement ? "Acknowledged" : "Ended the acknowledgement of",
        command.part_name);
  } else if (command.verb == Verb::forget) {
    report.result = "Forgot all that is down.";
  } else {
    if (command.verb == Verb::restore && view.plan->postponed.contains(command.part))
      report.left.emplace_back("It waits for a switch that does not answer; see 'weft status'.");
    const std::string_view how = report.left.empty() ? "" : " only in part";
    report.result = command.verb == Verb::restore
                        ? fmt::format("Restored {}{}.", command.part_name, how)
                        : fmt::format("The routes are rebalanced{}.", how);
  }
  return report;
}

Answer report_command(const View& view, const Command& command, std::span<const Guid> lacking,
                      const Request& request) {
  CommandReport report = make_report(view, command, lacking);
  report.result = inert_line(report.result);
  for (std::string& line : report.left) line = inert_line(line);
  Answer answer{.shows_fault = report.falls_short || !report.left.empty()};
  if (!request.wants_text()) {
    answer.body = command_json(*view.chart, report);
    return answer;
  }
  std::string text = report.result + "\n";
  for (const std::string& line : report.left) text += fmt::format("  {}\n", line);
  for (const diag::KeyChange& change : report.key_changes) {
    text += inert_line(describe_key_change(view.chart->topology, change, kMostNamesPrinted)) + "\n";
  }
  answer.content_type = kTextType;
  answer.body = Body(std::move(text));
  return answer;
}

}  // namespace weft::console
