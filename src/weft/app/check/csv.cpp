#include "weft/app/check/report.hpp"

namespace weft::app {

std::string report_as_csv(const CheckReport& report) {
  const Topology& topology = report.topology;
  std::vector<Table::Row> rows;
  const auto add = [&](std::string_view problem, std::array<PortRef, 2> ends,
                       const diag::CablingPlan::Cable* planned, std::string detail) {
    Table::Row& row = rows.emplace_back(Table::Row{std::string(problem)});
    if (planned != nullptr) {
      for (const auto* end : {&planned->from, &planned->to})
        row.insert(row.end(), {end->name, std::uint64_t{end->port}});
    } else {
      for (const PortRef end : ends) {
        row.push_back(end ? topology.name(end.node) : Table::Cell());
        row.push_back(end && end.number != 0 ? std::uint64_t{end.number} : Table::Cell());
      }
    }
    row.push_back(planned != nullptr && planned->line != 0 ? std::uint64_t{planned->line}
                                                           : Table::Cell());
    row.emplace_back(std::move(detail));
  };
  const auto cable_at = [&](PortRef end) { return std::array{end, topology.port(end).peer}; };

  for (const diag::Departure& departure : report.comparison.departures) {
    add(name_of(departure.kind), {departure.from, departure.to}, departure.planned,
        describe(departure, topology, *report.plan));
  }
  for (const diag::Doubt& doubt : report.comparison.doubts)
    add(doubt.is_ambiguous() ? "ambiguous" : "unknown", {}, doubt.cable,
        describe(doubt, *report.plan));
  for (const diag::DegradedLink& link : report.other_slow_links())
    add("slow", cable_at(link.end), nullptr, describe(link, topology));
  for (const diag::Oddity& odd : report.odd_cabling)
    add("odd", cable_at(odd.where), nullptr, odd.text);
  for (const std::string& fault : report.faults) add("fault", {}, nullptr, fault);
  return Table{{"problem", "from", "from_port", "to", "to_port", "plan_line", "detail"},
               rows.size(),
               [&](std::size_t index) { return rows[index]; }}
      .as_csv();
}

}  // namespace weft::app
