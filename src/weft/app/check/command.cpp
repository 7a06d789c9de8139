#include "weft/app/check/command.hpp"

#include "weft/app/check/report.hpp"
#include "weft/base/text.hpp"
#include "weft/diag/route_reader.hpp"
#include "weft/fabric/lane_file.hpp"
#include "weft/fabric/load.hpp"
#include "weft/fabric/table_file.hpp"

namespace weft::app {
namespace {

Outcome conclude_check(CheckReport& report, const CheckOptions& options,
                       const diag::CablingPlan* plan) {
  report.is_inspection = true;
  report.is_strict = options.is_strict;
  report.plan = plan;
  if (plan != nullptr) {
    report.comparison = compare_with_plan(report.topology, *plan, report.slow_links);
  } else {
    report.odd_cabling = diag::find_odd_cabling(report.topology);
  }
  if (report.verdict && report.verdict->lost_idle_routes != 0) {
    report.notes.push_back(fmt::format(
        "{} missing between switches that have no hosts. No job's traffic takes them, and OpenSM's "
        "ftree and updn leave them out on purpose.",
        count_of(report.verdict->lost_idle_routes, "route is", "routes are")));
  }
  return print_report(report, options.format);
}

Result<fabric::LaneMap> load_lanes(const std::string& path, const Topology& topology) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30U;
  if (path.empty()) return {};
  auto lines = LineReader::open(path, kMostBytes);
  if (!lines) return fail(lines);
  return read_lanes(*lines, topology);
}

Outcome check_saved_tables(const Topology& topology, const CheckOptions& options,
                           const diag::CablingPlan* plan) {
  announce_step(topology, "Reading the tables of");
  const Result<fabric::SavedTables> saved = fabric::load_tables(options.tables, topology);
  if (!saved) return fail(saved);
  const std::size_t hosts = topology.endports().size() - topology.switches().size();
  if (hosts > 0 && verify::find_lid_faults(topology).missing == topology.endports().size() &&
      verify::find_lid_faults(saved->topology).missing >= hosts) {
    return fail(
        "{} has no LIDs, and {} does not name their ports. Use a fabric file that was saved with "
        "the tables.",
        options.fabric, options.tables);
  }

  const Result<fabric::LaneMap> lanes = load_lanes(options.lanes, saved->topology);
  if (!lanes) return fail(lanes);

  const Result<fabric::PortGroups> groups =
      options.groups.empty() ? saved->groups : fabric::load_groups(options.groups, saved->topology);
  if (!groups) return fail(groups);

  announce_step(topology, "Judging the routes of");
  CheckReport report(saved->topology);
  report.verdict =
      verify::verify_routes(saved->topology, saved->tables, *lanes, saved->omitted_lid);
  report.quality = verify::measure_quality(saved->topology, saved->tables, saved->omitted_lid);
  if (!groups->empty()) {
    report.adaptive = verify::verify_groups(saved->topology, saved->tables, *groups);
    report.adaptive_bandwidth =
        verify::measure_adaptive_bandwidth(saved->topology, saved->tables, *groups);
  }
  if (saved->omitted_lid) {
    report.notes.push_back(fmt::format(
        "Routes to LID {} were not judged: dump_fts and ibroute leave out the top LID when it is a "
        "multiple of 64. 'weft check' on the live fabric reads it.",
        saved->omitted_lid));
  }
  if (!saved->strangers.empty()) {
    report.notes.push_back(fmt::format(
        "{} ignored, such as that of {}: the fabric has no such switch.",
        count_of(saved->strangers.size(), "table was", "tables were"), saved->strangers.front()));
  }
  return conclude_check(report, options, plan);
}

/// Adds a line for each cable that has a link and yet carries no traffic, because one of its ports
/// is not Active. A port that could not be read is not guessed at.
void describe_inactive_links(const Topology& topology, const Inventory& inventory,
                             std::vector<std::string>& lines) {
  const auto is_inactive = [&](PortRef end) {
    return inventory.port(end).read && !inventory.port(end).is_active();
  };
  const auto with_state = [&](PortRef end) {
    const fabric::PortRecord& port = inventory.port(end);
    return fmt::format("{} ({})", topology.name(end),
                       port.read ? name_of(port.info.state()) : "unread");
  };
  for (const PortRef near : fabric::list_cables(topology)) {
    const PortRef far = topology.port(near).peer;
    if (!is_inactive(near) && !is_inactive(far)) continue;
    lines.push_back(fmt::format("The link from {} to {} is not Active, and carries no traffic.",
                                with_state(near), with_state(far)));
  }
}

Outcome check_live_fabric(const CheckOptions& options, const diag::CablingPlan* plan) {
  Result<SurveyedFabric> live = SurveyedFabric::survey(options.live);
  if (!live) return fail(live);
  const discover::Snapshot& snapshot = *live->snapshot();
  CheckReport report(snapshot.topology, &snapshot.inventory);
  for (const Fault& fault : snapshot.faults) report.faults.push_back(fault.line());
  if (options.skips_routes) return conclude_check(report, options, plan);

  Result<diag::RouteReading> routes = live->await<diag::RouteReading>([&](auto done) {
    return diag::RouteReader(live->client(), live->snapshot(),
                             {live->snapshot(), &snapshot.topology}, done);
  });
  if (!routes) return fail(routes);
  report.verdict = std::move(routes->verdict);
  report.quality = verify::measure_quality(snapshot.topology, routes->tables);
  for (const Fault& fault : routes->faults) report.faults.push_back(fault.line());
  describe_inactive_links(snapshot.topology, snapshot.inventory, report.faults);
  if (report.lid_faults.missing == snapshot.topology.endports().size()) {
    report.notes.emplace_back(
        "No subnet manager has brought this fabric up. Start one with 'weft sm', or judge the "
        "cables alone with --cabling.");
  }
  return conclude_check(report, options, plan);
}

}  // namespace

Outcome run_check(const CheckOptions& options) {
  const Result<diag::CablingPlan> read =
      options.plan.empty() ? diag::CablingPlan() : diag::load_cabling_plan(options.plan);
  if (!read) return fail(read);
  const diag::CablingPlan* plan = options.plan.empty() ? nullptr : &*read;
  if (options.fabric.empty()) return check_live_fabric(options, plan);
  if (const ConnectionOptions& live = options.live.connection;
      live.port ||
      !(live.guid + live.device + live.sim + live.capture + options.live.key_file).empty()) {
    return fail("give either a saved fabric or the options for a live one, not both");
  }
  const Result<Topology> topology = fabric::load_fabric(options.fabric);
  if (!topology) return fail(topology);
  if (!options.tables.empty()) return check_saved_tables(*topology, options, plan);
  CheckReport report(*topology);
  return conclude_check(report, options, plan);
}

}  // namespace weft::app
