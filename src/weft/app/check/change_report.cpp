#include "weft/app/check/change_report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "weft/app/check/report.hpp"
#include "weft/base/text.hpp"
#include "weft/policy/syntax.hpp"
#include "weft/verify/quality.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::app {
namespace {

std::string changes_as_text(const std::vector<ChangeSection>& sections) {
  std::string text;
  for (const ChangeSection& section : sections) {
    text += fmt::format("{:<13}{}\n", section.heading + ':', section.summary);
    const std::size_t shown = std::min(section.details.size(), verify::kMaxExamples);
    for (std::size_t i = 0; i < shown; ++i) text += fmt::format("  {}\n", section.details[i]);
    if (const std::size_t rest = section.details.size() - shown; rest != 0) {
      text += fmt::format("  and {}; --json lists them all\n", count_of(rest, "more", "more"));
    }
  }
  return text;
}

std::string changes_as_json(const std::vector<ChangeSection>& sections, bool is_fine) {
  nlohmann::ordered_json json{{"ok", is_fine}};
  for (const ChangeSection& section : sections) {
    auto& object = json[policy::lower_case(section.heading)];
    object["summary"] = section.summary;
    for (const auto& [name, count] : section.counts) object[name] = count;
    for (const auto& [name, value] : section.measures) object[name] = std::round(value * 1e4) / 1e4;
    object["details"] = section.details;
  }
  return json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

std::vector<Lid> lids_in_use(const Topology& topology) {
  std::vector<Lid> lids;
  for (const PortRef endport : topology.endports()) {
    const fabric::Port& port = topology.port(endport);
    for (unsigned i = 0; i < 1U << port.lmc; ++i) lids.emplace_back(port.lid.value + i);
  }
  return lids;
}

}  // namespace

ChangeSection describe_route_changes(const Topology& topology, const ForwardingTables& before,
                                     const ForwardingTables& after, std::size_t paused_entries) {
  const std::vector<Lid> lids = lids_in_use(topology);
  std::uint64_t entries = 0;
  std::uint64_t moved = 0;
  std::uint64_t added = 0;
  std::uint64_t switches = 0;
  for (SwitchIndex index = 0; index < after.switch_count(); ++index) {
    const std::uint64_t so_far = moved + added;
    for (const Lid lid : lids) {
      const PortNumber was = before.output_port(index, lid);
      const PortNumber now = after.output_port(index, lid);
      if (now == fabric::kNoRoute) continue;
      ++entries;
      if (was != now) ++(was == fabric::kNoRoute ? added : moved);
    }
    if (moved + added != so_far) ++switches;
  }

  ChangeSection section{.heading = "Routes",
                        .summary = "none would move",
                        .counts = {{"entries", entries},
                                   {"moved", moved},
                                   {"added", added},
                                   {"switches", switches},
                                   {"paused", paused_entries}}};
  if (switches != 0) {
    section.summary = fmt::format("of {}, {} would move{}, on {}",
                                  count_of(entries, "table entry", "table entries"), moved,
                                  added != 0 ? fmt::format(" and {} be new", added) : "",
                                  count_of(switches, "switch", "switches"));
  }
  if (paused_entries != 0) {
    section.details.push_back(
        fmt::format("{} would drop packets while the tables change, to rule out deadlock",
                    count_of(paused_entries, "entry", "entries")));
  }
  return section;
}

ChangeSection describe_routes(std::string heading, const Topology& topology,
                              const ForwardingTables& tables, const fabric::LaneMap& lanes) {
  const verify::Verdict verdict = verify::verify_routes(topology, tables, lanes);
  const verify::Quality quality = verify::measure_quality(topology, tables);
  return {.heading = std::move(heading),
          .summary = fmt::format("{}; bandwidth {:.3f}, at most {} on a link", summary(verdict),
                                 quality.bandwidth, count_of(quality.max_link_load, "host pair")),
          .counts = {{"lost_host_pairs", verdict.lost_host_pairs},
                     {"lost_switch_routes", verdict.lost_switch_routes},
                     {"credit_loop_links", verdict.credit_loop.size()},
                     {"max_link_load", quality.max_link_load}},
          .measures = {{"bandwidth", quality.bandwidth}, {"stretch", quality.stretch}}};
}

Outcome print_changes(const std::vector<ChangeSection>& sections, bool is_fine, bool as_json) {
  return print_report_text(as_json ? changes_as_json(sections, is_fine) : changes_as_text(sections),
                           is_fine);
}

}  // namespace weft::app
