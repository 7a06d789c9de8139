#include "weft/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "weft/console/finding_log.hpp"
#include "weft/console/formats.hpp"

namespace weft::console {
namespace {

constexpr std::size_t kMostFindingsOfOneKind = 10;

std::string headline(const View& view) {
  std::string text = view.is_healthy() ? "HEALTHY" : "NOT HEALTHY";
  std::string_view separator = ": ";
  for (const auto gravity : {diag::Gravity::error, diag::Gravity::warning, diag::Gravity::note}) {
    const auto count = std::ranges::count(*view.findings, gravity, &diag::Finding::gravity);
    if (count == 0) continue;
    text += fmt::format("{}{}", std::exchange(separator, ", "), count_of(count, name_of(gravity)));
  }
  return text;
}

std::string describe_fabric(const View& view) {
  if (!view.policy) {
    if (view.state == wire::SmState::standby) return "managed by another; ask the master about it";
    return view.is_watched ? "not read yet" : "not brought up yet";
  }
  return fmt::format("{}, {}, {}{}", count_of(view.census.switches, "switch", "switches"),
                     count_of(view.census.hosts, "host port"),
                     count_of(view.census.cables, "cable"),
                     view.is_reading_routes ? "; reading their routes" : "");
}

std::string describe_guests(const View& view) {
  const auto counts = diag::count_guests(*view.virtual_adapters);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts.at(i) != 0)
      parts.push_back(fmt::format("{} {}", counts.at(i), name_of(diag::GuestState(i))));
  }
  return parts.empty() ? "" : fmt::format("  vports    {}\n", fmt::join(parts, ", "));
}

std::string describe_findings(const View& view, bool all) {
  std::string text;
  std::map<diag::FindingKind, std::size_t> of_kind;
  std::size_t hidden = 0;
  for (const diag::Finding& finding : *view.findings) {
    if (!all && ++of_kind[finding.kind] > kMostFindingsOfOneKind) {
      ++hidden;
      continue;
    }
    text += fmt::format("\n{:9}{}\n{:9}{} ({}, since {})\n", name_of(finding.gravity), finding.text,
                        "", finding.remedy, name_of_finding(finding.id), clock_time(finding.since));
  }
  if (hidden == 0) return text;
  return fmt::format("{}\nAnd {} like these; --all lists them.\n", text,
                     count_of(hidden, "more", "more"));
}

std::string describe_journal(const ManagerEntry& manager) {
  if (!manager.fellow) return "does not follow the journal";
  const follow::Badge& badge = manager.fellow->badge;
  std::string text = fmt::format(
      "weft {}, policy {:08x} ({})", badge.version, badge.checksum,
      badge.generation != 0 ? fmt::format("generation {}", badge.generation) : "its own files");
  if (manager.state == wire::SmState::master) return text;
  return fmt::format("{}, {}, lag {} ms", text, name_of(manager.fellow->progress),
                     manager.fellow->lag_ms);
}

std::string percent(float share) { return fmt::format("{:.0f}%", 100 * share); }

std::string port_detail(const View& view, PortRef ref) {
  std::string text;
  const fabric::Port& port = view.chart->topology.port(ref);
  if (port.guid) text += fmt::format("    port GUID {}", port.guid);
  if (!view.p_keys(ref).empty()) text += ", in " + diag::describe_partitions(*view.policy, ref);
  if (!text.empty()) text += '\n';
  for (const policy::Party& each : view.guests_of(ref)) {
    const Lid lid = diag::lid_of(view.chart->topology, each);
    text += fmt::format(
        "    vport {}: {}, GUID {}, {}, \"{}\", in {}\n", each.guest->index,
        name_of(diag::state_of(*each.guest)), each.guest->guid,
        lid ? fmt::format("{}LID {}", each.guest->needs_lid ? "" : "shares ", lid) : "no LID",
        each.guest->description, diag::describe_partitions(*view.policy, each));
  }
  const diag::PortCounters* counters = view.counters_of(ref);
  for (std::size_t i = 0; counters != nullptr && i < diag::kCounters; ++i) {
    const auto counter = diag::Counter(i);
    const bool has_more =
        i < diag::kErrorCounters && counters->total(counter) > counters->value(counter);
    text += fmt::format("    {:30}{}{}\n", name_of(counter), counters->value(counter),
                        has_more ? fmt::format(" ({} in all)", counters->total(counter)) : "");
  }
  for (const diag::Finding* finding : view.findings_on(ref)) {
    text +=
        fmt::format("    {}: {} {}\n", name_of(finding->gravity), finding->text, finding->remedy);
  }
  return text;
}

std::string port_row(const View& view, PortRef ref, std::size_t width) {
  const diag::Chart& chart = *view.chart;
  const fabric::Port& port = chart.topology.port(ref);
  std::string text =
      fmt::format("{:{}} {:>4} {:>5}  {:7}", chart.topology.name(ref.node), width, ref.number,
                  port.lid ? std::to_string(port.lid.value) : "", name_of(chart.facts(ref).state));
  if (!port.peer) return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
  const diag::PortCounters* counters = view.counters_of(ref);
  std::uint64_t errors = 0;
  for (const diag::Counter counter : diag::kCableCounters) {
    if (counters != nullptr) errors += std::min(counters->value(counter), ~errors);
  }
  const auto figure = [&](const std::string& value) { return counters != nullptr ? value : "-"; };
  const auto rates = view.rates_of(ref);
  return fmt::format("{}{:8}{:8}{:>5}{:>5}{:>5}{:>8}  {}\n", text, name_of(chart.facts(ref).link),
                     to_string(port.rate), figure(percent(rates.sent)),
                     figure(percent(rates.received)), figure(percent(rates.waiting)),
                     figure(std::to_string(errors)), chart.topology.name(port.peer));
}

}  // namespace

std::string clock_time(double seconds_since_1970) {
  const auto time = static_cast<std::time_t>(seconds_since_1970);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%F %T", localtime_r(&time, &parts))};
}

Body status_text(const View& view, bool all_findings) {
  std::string text = fmt::format("{}\n  fabric    {}\n", headline(view), describe_fabric(view)) +
                     describe_guests(view);
  if (view.is_monitor())
    text +=
        fmt::format("  monitor   changes nothing; running since {}\n", clock_time(view.started));
  for (const ManagerEntry& manager : view.managers) {
    text += fmt::format("  {:10}{}, priority {}{}\n",
                        manager.state == wire::SmState::master    ? "master"
                        : manager.state == wire::SmState::standby ? "standby"
                                                                  : "manager",
                        manager.name, manager.priority,
                        manager.is_self
                            ? fmt::format(" (this one, running since {})", clock_time(view.started))
                            : "");
    if (!view.is_monitor() && (manager.fellow || view.managers.size() > 1))
      text += fmt::format("  {:10}{}\n", "", describe_journal(manager));
  }
  if (view.policy && view.counters->round == 0) text += "  counters  not read yet\n";
  return Body(text + describe_findings(view, all_findings));
}

Body status_for_nagios(const View& view) {
  const auto count = [&](diag::Gravity gravity) {
    return std::ranges::count(*view.findings, gravity, &diag::Finding::gravity);
  };
  const auto errors = count(diag::Gravity::error);
  const auto warnings = count(diag::Gravity::warning);
  const std::string_view verdict = errors != 0         ? "CRITICAL"
                                   : warnings != 0     ? "WARNING"
                                   : view.is_healthy() ? "OK"
                                                       : "UNKNOWN";
  std::string text = errors + warnings != 0 ? view.findings->front().text : describe_fabric(view);
  if (errors + warnings > 1) text += fmt::format(" And {} more.", errors + warnings - 1);
  // A bar would begin the figures.
  std::ranges::replace(text, '|', '/');
  return Body(fmt::format("WEFT {} - {} | errors={} warnings={} notes={} switches={} hosts={}\n",
                          verdict, text, errors, warnings, count(diag::Gravity::note),
                          view.census.switches, view.census.hosts));
}

Body events_text(EventPage page) {
  Body body;
  const std::size_t count = page.events.size();
  body.append(count, [events = std::move(page.events)](std::size_t i, std::string& out) {
    const Event& event = events[i];
    out += fmt::format("{}  {:9}{}\n", clock_time(event.time), name_of(event.gravity), event.text);
  });
  return body;
}

Body ports_text(const View& view, PortList ports, bool in_detail) {
  if (ports.empty()) return Body("No port fits.\n");
  std::size_t width = std::string_view("NODE").size();
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (i != 0 && ports[i].node == ports[i - 1].node) continue;
    width = std::max(width, view.chart->topology.name(ports[i].node).size());
  }
  Body body(fmt::format("{:{}} PORT   LID  STATE  LINK    RATE     SENT RCVD WAIT  ERRORS  PEER\n",
                        "NODE", width));
  const std::size_t count = ports.size();
  body.append(count, [view = view.without_routes(), ports = std::move(ports), width, in_detail](
                         std::size_t i, std::string& out) {
    out += port_row(*view, ports[i], width);
    if (in_detail) out += port_detail(*view, ports[i]);
  });
  return body;
}

}  // namespace weft::console
