#include <fmt/format.h>

#include <chrono>

#include "weft/app/check/command.hpp"
#include "weft/app/check/report.hpp"
#include "weft/app/dump.hpp"
#include "weft/base/text.hpp"
#include "weft/base/time.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/lanes/router.hpp"

namespace weft::app {
namespace {

/// A file whose LIDs are all sound keeps them, with its LMC ranges. Otherwise each port has one.
Result<Topology> with_sound_lids(const Topology& saved) {
  if (verify::find_lid_faults(saved).none()) return saved;
  const Result<std::vector<Lid>> lids = fabric::assign_lids(saved);
  if (!lids) return fail(lids);
  return saved.with_lids(*lids);
}

std::size_t count_replaced_lids(const Topology& before, const Topology& after) {
  std::size_t count = 0;
  for (const PortRef endport : before.endports()) {
    const fabric::Port& old = before.port(endport);
    const fabric::Port& now = after.port(endport);
    if (old.lid && (old.lid != now.lid || old.lmc != now.lmc)) ++count;
  }
  return count;
}

}  // namespace

fabric::PortGroups groups_for(const Topology& topology, const routing::Routes& routes,
                              const RouteOptions& options) {
  return options.is_adaptive ? routing::derive_groups(topology, routes) : fabric::PortGroups();
}

Outcome run_route(const RouteOptions& options) {
  if (options.is_adaptive && options.lanes > 1)
    return fail("groups are proven safe on one lane only: drop --lanes or --adaptive");
  const Result<Topology> saved = fabric::load_fabric(options.fabric);
  if (!saved) return fail(saved);
  const Result<Topology> topology = with_sound_lids(*saved);
  if (!topology) return fail("{}: {}", options.fabric, topology.error().message);
  if (!options.without.empty()) return run_what_if(*topology, options);

  announce_step(*topology, "Routing");
  const auto start = std::chrono::steady_clock::now();
  const routing::Routes routes =
      routing::route(*topology, lanes_by_input(*topology, options.lanes));
  const fabric::PortGroups groups = groups_for(*topology, routes, options);
  const auto routed = std::chrono::steady_clock::now();
  verify::Verdict verdict = verify::verify_routes(*topology, routes.tables, routes.lanes);
  std::optional<verify::GroupVerdict> adaptive;
  if (!groups.empty()) adaptive = verify::verify_groups(*topology, routes.tables, groups);
  const auto verified = std::chrono::steady_clock::now();

  CheckReport report(*topology);
  report.verdict = std::move(verdict);
  report.adaptive = std::move(adaptive);
  report.route_seconds = seconds(verified - start);
  report.verify_seconds = seconds(verified - routed);
  if (const std::size_t replaced = count_replaced_lids(*saved, *topology); replaced > 0) {
    report.notes.push_back(
        fmt::format("The file's LIDs are incomplete or clash, so {} a new LID, or LMC 0.",
                    count_of(replaced, "port has", "ports have")));
  }
  if (options.lanes > 1 && routes.lanes.empty()) {
    report.notes.push_back(fmt::format(
        "These routes need only one lane: no better ones were found with {}.", options.lanes));
  }
  if (!report.is_sound()) {
    report.notes.emplace_back(
        "These routes failed verification and were not written. That is a bug in weft.");
  } else if (!options.out_dir.empty()) {
    announce_step(*topology, "Writing the tables of");
    const auto written = write_dump({options.out_dir, options.for_ibdm}, *topology, routes, groups);
    if (!written) return fail(written);
    report.notes.push_back(
        fmt::format("Wrote {} in {}", fmt::join(*written, ", "), options.out_dir));
  }
  announce_step(*topology, "Measuring the routes of");
  report.quality = verify::measure_quality(*topology, routes.tables);
  if (report.adaptive)
    report.adaptive_bandwidth =
        verify::measure_adaptive_bandwidth(*topology, routes.tables, groups);
  return print_report(report, options.json ? OutputFormat::json : OutputFormat::text);
}

}  // namespace weft::app
