#include <nlohmann/json.hpp>

#include <cmath>

#include "weft/app/check/report.hpp"
#include "weft/base/text.hpp"
#include "weft/diag/census.hpp"

namespace weft::app {
namespace {

using ReportJson = nlohmann::ordered_json;

double to_four_places(double value) { return std::round(value * 1e4) / 1e4; }

ReportJson port_as_json(const Topology& topology, PortRef ref) {
  if (!ref) return nullptr;
  const fabric::Node& node = topology.node(ref.node);
  return {{"node", node.description}, {"guid", fmt::format("{}", node.guid)}, {"port", ref.number}};
}

const char* cause_code(verify::Loss why) {
  switch (why) {
    case verify::Loss::no_entry: return "no_entry";
    case verify::Loss::dead_port: return "dead_port";
    case verify::Loss::wrong_endport: return "wrong_endport";
    case verify::Loss::forwarding_loop: return "forwarding_loop";
  }
  return "";
}

void add_lid_fields(const CheckReport& report, ReportJson& json) {
  const verify::LidFaults& lids = report.lid_faults;
  json["missing_lids"] = lids.missing;
  json["duplicate_lids"] = lids.duplicates;
  ReportJson examples = ReportJson::array();
  for (const verify::LidClash& clash : lids.duplicate_examples) {
    examples.push_back({{"lid", clash.lid.value},
                        {"ports",
                         {port_as_json(report.topology, clash.first),
                          port_as_json(report.topology, clash.second)}}});
  }
  for (const PortRef port : lids.missing_examples) {
    examples.push_back(
        {{"lid", 0}, {"ports", ReportJson::array({port_as_json(report.topology, port)})}});
  }
  json["lid_examples"] = std::move(examples);
}

ReportJson loop_as_json(const Topology& topology, const std::vector<verify::LoopHop>& loop) {
  ReportJson hops = ReportJson::array();
  for (const verify::LoopHop& hop : loop) {
    hops.push_back({{"from", port_as_json(topology, hop.exit)},
                    {"to", port_as_json(topology, topology.port(hop.exit).peer)},
                    {"lid", hop.lid.value},
                    {"lane", hop.lane}});
  }
  return hops;
}

ReportJson groups_as_json(const CheckReport& report, const verify::GroupVerdict& verdict) {
  ReportJson examples = ReportJson::array();
  for (const verify::GroupVerdict::DeadEnd& end : verdict.dead_end_examples)
    examples.push_back({{"at", port_as_json(report.topology, end.at)}, {"lid", end.lid.value}});
  return {{"switches", verdict.adaptive_switches},
          {"most_groups", verdict.most_groups},
          {"dead_ends", verdict.dead_ends},
          {"dead_end_examples", examples},
          {"credit_loop", loop_as_json(report.topology, verdict.credit_loop)},
          {"bandwidth", to_four_places(report.adaptive_bandwidth)}};
}

void add_route_fields(const CheckReport& report, const verify::Verdict& verdict, ReportJson& json) {
  const Topology& topology = report.topology;
  json["lost_host_pairs"] = verdict.lost_host_pairs;
  json["lost_switch_routes"] = verdict.lost_switch_routes;
  json["lost_idle_routes"] = verdict.lost_idle_routes;
  json["lost_examples"] = ReportJson::array();
  for (const verify::RouteBreak& broken : verdict.worst_breaks) {
    json["lost_examples"].push_back(
        {{"cause", cause_code(broken.why)},
         {"at", port_as_json(topology, broken.at)},
         {"lid", broken.first_lid.value},
         {"destination", port_as_json(topology, broken.first_destination)},
         {"lids", broken.lids},
         {"host_pairs", broken.host_pairs},
         {"switch_routes", broken.switch_routes}});
  }
  json["lanes"] = verdict.lanes;
  json["host_credit_loop"] = verdict.host_credit_loop;
  json["any_credit_loop"] = verdict.any_credit_loop;
  json["credit_loop"] = loop_as_json(topology, verdict.credit_loop);
  json["bandwidth"] = to_four_places(report.quality.bandwidth);
  json["weighted_bandwidth"] = to_four_places(report.quality.weighted_bandwidth);
  json["stretch"] = to_four_places(report.quality.stretch);
  json["max_link_load"] = report.quality.max_link_load;
  json["mean_link_load"] = to_four_places(report.quality.mean_link_load);
  json["busiest_port"] = port_as_json(topology, report.quality.busiest_exit);
}

ReportJson comparison_as_json(const CheckReport& report, const diag::CablingPlan& plan) {
  const Topology& topology = report.topology;
  const auto line_of = [](const diag::CablingPlan::Cable* cable) {
    return cable != nullptr && cable->line != 0 ? ReportJson(cable->line) : ReportJson();
  };
  const auto end_as_json = [&](PortRef port, const diag::CablingPlan::End& planned) {
    if (port) return port_as_json(topology, port);
    return ReportJson{{"node", planned.name}, {"guid", nullptr}, {"port", planned.port}};
  };
  ReportJson json{{"file", plan.file}, {"cables", plan.cables.size()}};
  for (const auto kind : diag::kDepartureKinds)
    json[std::string(name_of(kind))] = ReportJson::array();
  for (const diag::Departure& departure : report.comparison.departures) {
    const auto planned =
        departure.planned != nullptr ? *departure.planned : diag::CablingPlan::Cable();
    json[std::string(name_of(departure.kind))].push_back(
        {{"from", end_as_json(departure.from, planned.from)},
         {"to", end_as_json(departure.to, planned.to)},
         {"line", line_of(departure.planned)},
         {"text", describe(departure, topology, plan)}});
  }
  for (const char* kind : {"unknown", "ambiguous"}) json[kind] = ReportJson::array();
  for (const diag::Doubt& doubt : report.comparison.doubts) {
    json[doubt.is_ambiguous() ? "ambiguous" : "unknown"].push_back(
        {{"name", doubt.end->name},
         {"line", line_of(doubt.cable)},
         {"text", describe(doubt, plan)}});
  }
  return json;
}

}  // namespace

std::string report_as_json(const CheckReport& report) {
  const Topology& topology = report.topology;
  const diag::Census census = diag::take_census(topology);
  ReportJson json{{"ok", report.passes()},
                  {"verdict", report.grade()},
                  {"switches", census.switches},
                  {"hosts", census.hosts},
                  {"aggregation_nodes", census.aggregation_nodes},
                  {"links", census.cables},
                  {"parts", census.parts},
                  {"routes_judged", report.verdict.has_value()}};
  if (report.route_seconds) {
    json["route_seconds"] = *report.route_seconds;
    json["verify_seconds"] = report.verify_seconds;
  }
  if (report.verdict) add_route_fields(report, *report.verdict, json);
  if (report.adaptive) json["adaptive"] = groups_as_json(report, *report.adaptive);
  add_lid_fields(report, json);
  json["slow_links"] = ReportJson::array();
  for (const diag::DegradedLink& link : report.slow_links) {
    const fabric::Port& port = topology.port(link.end);
    json["slow_links"].push_back({{"from", port_as_json(topology, link.end)},
                                  {"to", port_as_json(topology, port.peer)},
                                  {"rate", to_string(port.rate)},
                                  {"usual_rate", to_string(link.expected())}});
  }
  if (report.plan != nullptr) json["plan"] = comparison_as_json(report, *report.plan);
  json["odd_cabling"] = ReportJson::array();
  for (const diag::Oddity& odd : report.odd_cabling)
    json["odd_cabling"].push_back({{"at", port_as_json(topology, odd.where)}, {"text", odd.text}});
  json["faults"] = report.faults;
  json["notes"] = report.notes;
  return json.dump(2, ' ', false, ReportJson::error_handler_t::replace) + '\n';
}

}  // namespace weft::app
