#include "weft/app/check_command.hpp"

#include "weft/app/check_report.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/load.hpp"
#include "weft/fabric/table_file.hpp"

namespace weft::app {
namespace {

CheckReport judge_routes(const fabric::Topology& topology, const fabric::ForwardingTables& tables,
                         Lid unjudged = {}) {
  announce_step(topology, "Judging the routes of");
  CheckReport report(topology);
  report.verdict = verify::verify_routes(topology, tables, unjudged);
  report.quality = verify::measure_quality(topology, tables, unjudged);
  return report;
}

Outcome check_saved_tables(const fabric::Topology& topology, const CheckOptions& options) {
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

  CheckReport report = judge_routes(saved->topology, saved->tables, saved->omitted_lid);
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

}  // namespace

Outcome run_check(const CheckOptions& options) {
  const Result<fabric::Topology> topology = fabric::load_fabric(options.fabric);
  if (!topology) return fail(topology);
  if (options.tables.empty()) return print_report(CheckReport(*topology), options.json);
  return check_saved_tables(*topology, options);
}

}  // namespace weft::app
