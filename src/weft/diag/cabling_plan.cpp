#include "weft/diag/cabling_plan.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "weft/base/scanner.hpp"
#include "weft/fabric/csv.hpp"
#include "weft/fabric/fault.hpp"
#include "weft/fabric/load.hpp"
#include "weft/policy/link_codes.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::diag {
namespace {

constexpr auto kPlanColumns =
    std::to_array<std::string_view>({"from", "fromport", "to", "toport", "rate"});
constexpr std::size_t kRequiredColumns = 4;
constexpr std::size_t kLongestPlannedName = 256;

CablingPlan plan_like(const Topology& topology, const std::string& file) {
  const auto end_at = [&](PortRef ref) {
    const fabric::Node& node = topology.node(ref.node);
    return CablingPlan::End{
        node.description.empty() ? topology.name(ref.node) : std::string(topology.label(ref.node)),
        ref.number, node.guid};
  };
  CablingPlan plan{printable(file)};
  for (const PortRef end : fabric::list_cables(topology)) {
    const fabric::Port& port = topology.port(end);
    if (topology.node(port.peer.node).is_built_in) continue;
    plan.cables.push_back({end_at(end), end_at(port.peer), port.rate.nominal_gbps()});
  }
  return plan;
}

/// "12", "P12", "port 12", or "12.0" as spreadsheets write numbers. An adapter's may be left out.
Result<CablingPlan::End> read_planned_end(const LineReader& file, std::string_view name,
                                          std::string_view port) {
  if (name.starts_with('\'')) name.remove_prefix(1);  // which keeps it text in a spreadsheet
  if (name.empty())
    return file.fail("this row lacks a name in from or to. Remove it if it is no cable.");
  if (name.size() > kLongestPlannedName)
    return file.fail("a name has at most {} bytes", kLongestPlannedName);
  Scanner text(port.empty() ? "1" : port);
  if (!text.take("port")) text.take("p");
  const std::uint64_t number = text.decimal().value_or(0);
  const bool is_whole = !text.take(".") || text.decimal() == 0;
  if (number == 0 || number > wire::kMaxPorts || !is_whole || !text.at_end()) {
    return file.fail(
        "\"{}\" is no port of {}: give its number as ibnetdiscover shows it, from 1 to {}",
        printable(port.substr(0, kLongestPlannedName)), printable(name), wire::kMaxPorts);
  }
  return CablingPlan::End{printable(name), static_cast<PortNumber>(number)};
}

Result<double> read_planned_rate(const LineReader& file, std::string cell) {
  if (cell.empty()) return 0;
  if (cell.ends_with(".0")) cell.resize(cell.size() - 2);
  const auto code = policy::read_rate(parse_number(cell) ? cell + "G" : cell, "the rate");
  if (!code) return file.fail("expected a rate such as 400, 400G or 4xNDR");
  return mbps_of(wire::Rate{*code}) / 1000.0;
}

Result<CablingPlan> read_planned_rows(LineReader& file, fabric::CsvReader table) {
  CablingPlan plan{printable(file.name())};
  // Many plans list each cable from both its ends.
  using Key = std::pair<std::string, PortNumber>;
  std::set<std::pair<Key, Key>> listed;
  std::size_t first_line = 0;
  while (file.next()) {
    if (!table.is_within_row()) first_line = file.line_number();
    const auto row = table.read(file.untrimmed());
    if (!row || equal_ignoring_case((*row)[0] + (*row)[2], "fromto")) continue;
    const auto from = read_planned_end(file, (*row)[0], (*row)[1]);
    const auto to = from ? read_planned_end(file, (*row)[2], (*row)[3]) : from;
    const Result<double> gbps = to ? read_planned_rate(file, (*row)[4]) : fail(to);
    if (!gbps) return fail(gbps);
    if (plan.cables.size() == CablingPlan::kMostCables)
      return file.fail("a plan has at most {}", count_of(CablingPlan::kMostCables, "cable"));
    const Key near(plain_name(from->name), from->port);
    const Key far(plain_name(to->name), to->port);
    if (listed.insert(std::minmax(near, far)).second)
      plan.cables.push_back({*from, *to, *gbps, first_line});
  }
  if (const auto whole = file.status(); !whole) return fail(whole);
  if (table.is_within_row()) return file.fail_at(first_line, "a quote is not closed");
  if (plan.cables.empty()) return file.fail("the plan ends without a cable");
  return plan;
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain;
  for (Scanner words(name); !words.at_end();) {
    if (!plain.empty()) plain += ' ';
    std::ranges::transform(words.word(), std::back_inserter(plain), to_lower);
  }
  return plain;
}

Result<CablingPlan> read_cabling_plan(LineReader file) {
  fabric::TopologyReader reader(file);
  // A title above a table may look like a damaged line of a fabric file.
  Result<void> status;
  while (const auto line = file.next()) {
    if (!line->starts_with('[')) {
      if (auto table =
              fabric::CsvReader::for_header(file.untrimmed(), kPlanColumns, kRequiredColumns))
        return read_planned_rows(file, std::move(*table));
    }
    if (status) status = reader.read(*line);
  }
  const Result<std::optional<Topology>> topology = status ? reader.finish() : fail(status);
  if (!topology) return fail(topology);
  if (*topology) return plan_like(**topology, file.name());
  return file.fail_at(std::max<std::size_t>(file.line_number(), 1),
                      "the file ends without a plan. Expected the columns from, from_port, to and "
                      "to_port, or a fabric file such as the output of ibnetdiscover.");
}

Result<CablingPlan> load_cabling_plan(const std::string& file_or_shape) {
  if (!fabric::is_shape(file_or_shape))
    return LineReader::open(file_or_shape, fabric::kMaxFabricFileBytes).and_then(read_cabling_plan);
  return fabric::load_fabric(file_or_shape).map([&](const Topology& topology) {
    return plan_like(topology, file_or_shape);
  });
}

}  // namespace weft::diag
