#include "weft/app/check/command.hpp"

#include "weft/app/check/report.hpp"
#include "weft/app/config/key_import.hpp"
#include "weft/base/text.hpp"
#include "weft/discover/read_fabric.hpp"
#include "weft/discover/read_lanes.hpp"
#include "weft/fabric/lane_file.hpp"
#include "weft/fabric/load.hpp"
#include "weft/fabric/table_file.hpp"

namespace weft::app {
namespace {

CheckReport judge_routes(const Topology& topology, const ForwardingTables& tables,
                         const fabric::LaneMap& lanes = {}, Lid unjudged = {}) {
  announce_step(topology, "Judging the routes of");
  CheckReport report(topology);
  report.verdict = verify::verify_routes(topology, tables, lanes, unjudged);
  report.quality = verify::measure_quality(topology, tables, unjudged);
  return report;
}

Result<fabric::LaneMap> load_lanes(const std::string& path, const Topology& topology) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30U;
  if (path.empty()) return {};
  auto lines = LineReader::open(path, kMostBytes);
  if (!lines) return fail(lines);
  return read_lanes(*lines, topology);
}

Outcome check_saved_tables(const Topology& topology, const CheckOptions& options) {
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

  CheckReport report = judge_routes(saved->topology, saved->tables, *lanes, saved->omitted_lid);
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
  return print_report(report, options.json);
}

Result<discover::LiveFabric> read_live_fabric(Connection& connection, mad::SmpClient& client,
                                              const SurveyKeys& keys) {
  fmt::print(stderr, "Reading the fabric through {}...\n", connection.port_name());
  Result<discover::LiveFabric> live = fail("the fabric was not read to its end");
  auto source = keys.source(connection.port().status().gid.guid);
  const discover::FabricReader reader(client, std::move(source),
                                      [&](Result<discover::LiveFabric> read) {
                                        live = std::move(read);
                                        connection.stop();
                                      });
  connection.run();
  return live;
}

fabric::LaneMap read_live_lanes(Connection& connection, mad::SmpClient& client,
                                const discover::Snapshot& snapshot) {
  std::optional<fabric::LaneMap> lanes;
  discover::Courier courier(client);
  bool is_running = false;
  read_lane_tables(courier, snapshot, [&](fabric::LaneMap read) {
    lanes = std::move(read);
    if (is_running) connection.stop();
  });
  is_running = !lanes;
  if (is_running) connection.run();
  return std::move(lanes).value_or(fabric::LaneMap());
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
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (const PortRef near : topology.sockets(node)) {
      const PortRef far = topology.port(near).peer;
      if (!far || far < near || !(is_inactive(near) || is_inactive(far))) continue;
      lines.push_back(fmt::format("The link from {} to {} is not Active, and carries no traffic.",
                                  with_state(near), with_state(far)));
    }
  }
}

Outcome check_live_fabric(const CheckOptions& options) {
  const Result<SurveyKeys> keys = SurveyKeys::read(options.key_file);
  if (!keys) return fail(keys);
  const auto connection = Connection::open(options.connection, Pace::one_shot);
  if (!connection) return fail(connection);
  const auto client = mad::SmpClient::open((*connection)->port(), (*connection)->scheduler());
  if (!client) return fail(client);
  const Result<discover::LiveFabric> live = read_live_fabric(**connection, **client, *keys);
  if (!live) return fail(live);
  const discover::Snapshot& snapshot = live->snapshot;
  if (snapshot.topology.endports().empty()) {
    return fail("{}",
                snapshot.faults.empty()
                    ? "the local port has no link. Check its cable, or choose another with -g."
                    : snapshot.faults.front().line());
  }
  CheckReport report = judge_routes(snapshot.topology, live->tables);
  if (report.verdict && report.verdict->any_credit_loop) {
    verify::Verdict on_lanes = verify::verify_routes(
        snapshot.topology, live->tables, read_live_lanes(**connection, **client, snapshot));
    // Tables that do not help are most likely the switches' defaults, which nobody asked about.
    if (!on_lanes.any_credit_loop) report.verdict = std::move(on_lanes);
  }
  for (const Fault& fault : snapshot.faults) report.faults.push_back(fault.line());
  describe_inactive_links(snapshot.topology, snapshot.inventory, report.faults);
  if (report.lid_faults.missing == snapshot.topology.endports().size()) {
    report.notes.emplace_back(
        "No subnet manager has brought this fabric up. Start one: 'weft sm'.");
  }
  return print_report(report, options.json);
}

}  // namespace

Outcome run_check(const CheckOptions& options) {
  if (options.fabric.empty()) return check_live_fabric(options);
  if (const ConnectionOptions& live = options.connection;
      live.port ||
      !(live.guid + live.device + live.sim + live.capture + options.key_file).empty()) {
    return fail("give either a saved fabric or the options for a live one, not both");
  }
  const Result<Topology> topology = fabric::load_fabric(options.fabric);
  if (!topology) return fail(topology);
  if (options.tables.empty()) return print_report(CheckReport(*topology), options.json);
  return check_saved_tables(*topology, options);
}

}  // namespace weft::app
