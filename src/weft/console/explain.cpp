#include "weft/console/explain.hpp"

#include <algorithm>

#include "weft/console/formats.hpp"
#include "weft/console/json_writer.hpp"
#include "weft/console/lookup.hpp"
#include "weft/diag/rails.hpp"
#include "weft/diag/slow_links.hpp"

namespace weft::console {
namespace {

using diag::Explanation;

/// The first pair is that of the first ports that work. A port whose rail the other end lacks is
/// tried against that.
std::vector<std::pair<PortRef, PortRef>> pair_ports(const diag::Chart& chart,
                                                    const std::array<diag::Machine, 2>& ends) {
  const auto first_working = [&](const diag::Machine& ports) {
    return std::ranges::min(ports, {}, [&](PortRef port) { return !chart.is_in_use(port); });
  };
  const std::pair first(first_working(ends[0]), first_working(ends[1]));
  std::vector pairs{first};
  for (const diag::Rail& rail : diag::group_rails(chart.topology, ends)) {
    const PortRef port = rail.ports.front();
    const auto pair = rail.ports.size() > 1                    ? std::pair(port, rail.ports.back())
                      : std::ranges::count(ends[0], port) != 0 ? std::pair(port, first.second)
                                                               : std::pair(first.first, port);
    if (pair != first) pairs.push_back(pair);
  }
  return pairs;
}

void write_hops(JsonWriter& json, const View& view, const std::vector<PortRef>& hops) {
  json.value(json.each(hops, [&](PortRef hop) {
    const fabric::Port& port = view.chart->topology.port(hop);
    const auto findings = view.findings_on(hop);
    json.object("from", name_place(*view.chart, hop), "to", name_place(*view.chart, port.peer),
                "rate", to_string(port.rate), "gbps", port.rate.nominal_gbps(), "findings",
                json.each(findings, [&](const auto* finding) { json.value(finding->text); }));
  }));
}

void write_shared_partition(JsonWriter& json, const View& view, const Explanation::Terms& terms) {
  const bool has_sl = !terms.sl_rule.empty();
  json.object("p_key", terms.partition, "name", partition_name(view, terms.partition), "sl",
              json.when(has_sl, terms.sl), "sl_rule", json.when(has_sl, terms.sl_rule), "lane",
              json.when(terms.lane.has_value(), terms.lane.value_or(0)), "refusal",
              json.when(!terms.refusal.empty(), terms.refusal));
}

/// The members of an object.
void write_route(JsonWriter& json, const View& view, const Explanation& route) {
  const auto write_end = [&](const policy::Party& end) {
    json.object("place", name_place(*view.chart, end.port), "virtual_port",
                json.when(end.guest != nullptr, diag::guid_of(view.chart->topology, end)), "lid",
                diag::lid_of(view.chart->topology, end).value, "partitions",
                [&] { write_partitions(json, view, end); });
  };
  const auto terms = route.terms.value_or(Explanation::Terms{});
  const auto write_partition = [&] {
    json.object("p_key", terms.partition, "name", partition_name(view, terms.partition));
  };
  const auto write_shared = [&](const auto& each) { write_shared_partition(json, view, each); };
  // clang-format off
  json.members("can_talk", route.problems.empty(),
               "problems", json.each(route.problems, [&](const auto& text) { json.value(text); }),
               "from", [&] { write_end(route.from); },
               "to", [&] { write_end(route.to); },
               "partition", json.when(route.terms.has_value(), write_partition),
               "sl", json.when(!terms.sl_rule.empty(), terms.sl),
               "sl_rule", json.when(!terms.sl_rule.empty(), terms.sl_rule),
               "shared_partitions", json.each(route.shared, write_shared),
               "lanes", json.each(route.lanes, [&](unsigned lane) { json.value(lane); }),
               "mtu", json.when(route.mtu != 0, route.mtu),
               "gbps", json.when(route.gbps != 0, route.gbps),
               "hops", [&] { write_hops(json, view, route.hops); },
               "return_hops", [&] { write_hops(json, view, route.return_hops); });
  // clang-format on
}

Body routes_json(const View& view, const std::vector<Explanation>& routes) {
  return json_document([&](JsonWriter& json) {
    const auto write_rail = [&](const Explanation& route) {
      json.object([&] { write_route(json, view, route); });
    };
    json.object([&] { write_route(json, view, routes.front()); }, "rails",
                json.each(routes, write_rail));
  });
}

std::string describe_hops(const View& view, const std::vector<PortRef>& hops) {
  const Topology& topology = view.chart->topology;
  std::size_t near_width = 0;
  std::size_t far_width = 0;
  for (const PortRef hop : hops) {
    near_width = std::max(near_width, topology.name(hop).size());
    far_width = std::max(far_width, topology.name(topology.port(hop).peer).size());
  }
  std::string text;
  for (const PortRef hop : hops) {
    const fabric::Port& port = topology.port(hop);
    text += fmt::format("  {:{}} -> {:{}}  {}\n", topology.name(hop), near_width,
                        topology.name(port.peer), far_width, diag::with_gbps(port.rate));
    for (const diag::Finding* finding : view.findings_on(hop)) {
      text += fmt::format("    {}: {}\n", name_of(finding->gravity), finding->text);
    }
  }
  return text;
}

std::string describe_terms(const Explanation::Terms& terms) {
  if (!terms.refusal.empty()) return "no path, as " + terms.refusal;
  if (terms.sl_rule.empty()) return "the master decides the SL";
  return fmt::format("SL {}, by {}{}", terms.sl, terms.sl_rule,
                     terms.lane ? fmt::format(", on lane {}", *terms.lane) : "");
}

std::string describe_route(const View& view, const Explanation& route) {
  const Topology& topology = view.chart->topology;
  const policy::Partitions& partitions = view.policy->policy().partitions;
  const auto with_lid = [&](const policy::Party& end) {
    return fmt::format("{} (LID {})", diag::name_party(topology, end), diag::lid_of(topology, end));
  };
  std::string text = fmt::format("{} {} talk to {}.\n", with_lid(route.from),
                                 route.problems.empty() ? "can" : "CANNOT", with_lid(route.to));
  for (const std::string& problem : route.problems) text += fmt::format("  {}\n", problem);
  if (route.terms)
    text += fmt::format("  partition  {}\n", partitions.name(route.terms->partition));
  if (route.terms && !route.terms->sl_rule.empty())
    text += fmt::format("  SL         {}, by {}\n", route.terms->sl, route.terms->sl_rule);
  for (std::string_view heading = "shared"; const Explanation::Terms& terms : route.shared) {
    text += fmt::format("  {:11}{}: {}\n", std::exchange(heading, ""),
                        partitions.name(terms.partition), describe_terms(terms));
  }
  if (!route.lanes.empty()) {
    text +=
        fmt::format("  lanes      {} between switches, on any SL\n", fmt::join(route.lanes, ", "));
  }
  if (route.problems.empty() && route.gbps != 0) {
    text += fmt::format("  limits     {:g} Gb/s, MTU {}\n", route.gbps, route.mtu);
  }
  if (!route.hops.empty()) text += "\nThere:\n" + describe_hops(view, route.hops);
  if (!route.return_hops.empty()) text += "\nBack:\n" + describe_hops(view, route.return_hops);
  return text;
}

std::size_t count_findings_on(const View& view, const Explanation& route) {
  std::set<const diag::Finding*> found;
  for (const auto* hops : {&route.hops, &route.return_hops}) {
    for (const PortRef hop : *hops)
      std::ranges::copy(view.findings_on(hop), std::inserter(found, found.end()));
  }
  return found.size();
}

/// A line for each, and then in full those that stand out, or else the first.
Body routes_text(const View& view, const std::vector<Explanation>& routes) {
  if (routes.size() == 1) return Body(describe_route(view, routes.front()));
  const Topology& topology = view.chart->topology;
  const double fastest = std::ranges::max(routes, {}, &Explanation::gbps).gbps;
  std::string table;
  std::string details;
  std::size_t odd = 0;
  for (const Explanation& route : routes) {
    const std::size_t findings = count_findings_on(view, route);
    table +=
        fmt::format("  {} to {}: {}{}\n", diag::name_party(topology, route.from),
                    diag::name_party(topology, route.to),
                    route.problems.empty() ? fmt::format("{:g} Gb/s", route.gbps) : "CANNOT talk",
                    findings != 0 ? ", " + count_of(findings, "finding") : "");
    if (route.problems.empty() && findings == 0 && route.gbps == fastest) continue;
    ++odd;
    details += '\n' + describe_route(view, route);
  }
  return Body(fmt::format(
      "{}{}:\n{}{}", count_of(routes.size(), "rail"),
      odd == 0 ? ", all alike" : ", of which " + count_of(odd, "stands out", "stand out"), table,
      odd == 0 ? '\n' + describe_route(view, routes.front()) : details));
}

}  // namespace

Result<Answer> answer_explain(const View& view, const Request& request) {
  if (!request.query.contains("from") || !request.query.contains("to"))
    return fail("give both ends, as from=NODE&to=NODE");
  std::array<diag::Machine, 2> ends;
  std::array<VirtualHandle, 2> guests;
  for (const std::size_t side : {0U, 1U}) {
    const std::string_view typed = request.parameter(side == 0 ? "from" : "to");
    const policy::Party guest = find_guest(*view.chart, *view.virtual_adapters, typed);
    const auto ports = guest ? diag::Machine{guest.port} : find_endports(*view.chart, typed);
    if (!ports) return fail(ports);
    ends.at(side) = *ports;
    guests.at(side) = guest.guest;
  }
  std::vector<Explanation> routes;
  bool has_problem = false;
  for (const auto& [near, far] : pair_ports(*view.chart, ends)) {
    routes.push_back(explain(view.known_fabric(), {near, guests[0]}, {far, guests[1]}));
    has_problem = has_problem || !routes.back().problems.empty();
  }
  return answer_with(request, (request.wants_text() ? routes_text : routes_json)(view, routes),
                     has_problem);
}

}  // namespace weft::console
