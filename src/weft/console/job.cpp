#include "weft/diag/job.hpp"

#include <algorithm>

#include "weft/console/explain.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/json_writer.hpp"
#include "weft/console/tenants/host_list.hpp"

namespace weft::console {
namespace {

constexpr std::size_t kMostSharedLinks = 10;
constexpr std::size_t kMostLinesOfAKind = 20;

struct JobReport {
  diag::Job job;
  std::vector<const diag::Finding*> findings;
  std::vector<PortRef> shared;
};

Result<std::vector<diag::Machine>> find_machines(const View& view, std::string_view list) {
  const auto names = expand_host_list(list);
  if (!names) return fail(names);
  std::vector<diag::Machine> machines;
  std::set<PortRef> named;
  for (const std::string& name : *names) {
    Result<diag::Machine> ports = view.hosts->find(name);
    if (!ports) return fail(ports);
    std::erase_if(*ports, [&](PortRef port) { return !named.insert(port).second; });
    if (!ports->empty()) machines.push_back(std::move(*ports));
  }
  if (machines.size() < 2) return fail("name two nodes, or a list of hosts such as gpu[01-16]");
  return machines;
}

Body job_json(const View& view, const JobReport& report) {
  const diag::Chart& chart = *view.chart;
  return json_document([&](JsonWriter& json) {
    const auto write_rail = [&](const diag::Job::RailState& rail) {
      json.object("name", rail.name, "ports", rail.ports.size(), "slowest_gbps", rail.slowest_gbps,
                  "fastest_gbps", rail.fastest_gbps, "problems",
                  json.each(rail.problems, [&](const std::string& text) { json.value(text); }));
    };
    const auto write_link = [&](PortRef exit) {
      const auto rates = view.rates_of(exit);
      json.object("from", name_place(chart, exit), "to",
                  name_place(chart, chart.topology.port(exit).peer), "pairs",
                  report.job.pairs[chart.topology.index_of(exit)], "gbps",
                  chart.topology.port(exit).rate.nominal_gbps(), "sent", rates.sent, "waiting",
                  rates.waiting);
    };
    json.object("hosts", report.job.machines, "rails", json.each(report.job.rails, write_rail),
                "findings",
                json.each(report.findings, [&](const auto* each) { write_finding(json, *each); }),
                "shared_links", json.each(report.shared, write_link));
  });
}

void append_some(std::string& text, const std::vector<std::string>& lines) {
  for (const std::string& line : lines | std::views::take(kMostLinesOfAKind))
    text += fmt::format("    {}\n", line);
  if (lines.size() > kMostLinesOfAKind)
    text += fmt::format("    And {} more; --json lists them.\n", lines.size() - kMostLinesOfAKind);
}

Body job_text(const View& view, const JobReport& report) {
  const Topology& topology = view.chart->topology;
  const diag::Job& job = report.job;
  std::string text = fmt::format("{} on {}:\n", count_of(job.machines, "host"),
                                 count_of(job.rails.size(), "rail"));
  for (const diag::Job::RailState& rail : job.rails) {
    text += fmt::format("  {}: {}", rail.name, count_of(rail.ports.size(), "port"));
    if (rail.fastest_gbps != 0) text += fmt::format(", {:g} Gb/s", rail.fastest_gbps);
    if (rail.slowest_gbps != rail.fastest_gbps)
      text += fmt::format(", but the slowest link has {:g}", rail.slowest_gbps);
    text += rail.problems.empty() ? "\n" : "; some CANNOT talk\n";
    append_some(text, rail.problems);
  }
  std::vector<std::string> findings;
  findings.reserve(report.findings.size());
  for (const diag::Finding* finding : report.findings)
    findings.push_back(fmt::format("{}: {}", name_of(finding->gravity), finding->text));
  text += findings.empty() ? "\nNo finding is on its routes.\n" : "\nFindings on its routes:\n";
  append_some(text, findings);
  if (report.shared.empty()) return Body(text + "\nIts routes share no link between switches.\n");
  text += "\nThe links that it shares most, if every port sends to all of its rail:\n";
  for (const PortRef exit : report.shared) {
    const auto rates = view.rates_of(exit);
    text += fmt::format("    {} -> {}: {}, {:.0f}% busy, {:.0f}% waiting\n", topology.name(exit),
                        topology.name(topology.port(exit).peer),
                        count_of(job.pairs[topology.index_of(exit)], "pair"), 100 * rates.sent,
                        100 * rates.waiting);
  }
  return Body(text);
}

}  // namespace

Result<Answer> answer_job(const View& view, const Request& request) {
  const auto machines =
      find_machines(view, request.body.empty() ? request.parameter("hosts") : request.body);
  if (!machines) return fail(machines);
  JobReport report{survey_job(view.known_fabric(), *machines)};
  for (const diag::Finding& finding : *view.findings) {
    if (report.job.is_touched_by(finding, *view.chart)) report.findings.push_back(&finding);
  }
  report.shared = report.job.most_shared(*view.chart, kMostSharedLinks);
  const auto is_whole = [](const diag::Job::RailState& rail) { return rail.problems.empty(); };
  return answer_with(request, (request.wants_text() ? job_text : job_json)(view, report),
                     !std::ranges::all_of(report.job.rails, is_whole));
}

}  // namespace weft::console
