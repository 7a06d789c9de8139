#include "weft/diag/explanation.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::diag {
namespace {

/// Why an endport can talk to nothing at all, or empty.
std::string describe_outage(const Chart& chart, PortRef endport) {
  const std::string name = chart.topology.name(endport);
  const PortRef far = chart.topology.port(endport).peer;
  if (endport.number == 0) {
    return chart.is_present(endport.node) ? "" : fmt::format("The switch {} is gone.", name);
  }
  if (!far) return fmt::format("{} has no cable.", name);
  if (!chart.is_present(far.node)) {
    return fmt::format("{} is cabled to {}, which is gone.", name, chart.topology.name(far.node));
  }
  const Condition link = chart.facts(endport).link;
  if (link <= Condition::slow) return {};
  return fmt::format("The link {} is {}.", chart.cable_name(endport),
                     link == Condition::unused ? "up, but not in use" : name_of(link));
}

/// Follows the forwarding tables. Returns why the route ends early, or nothing.
std::string trace_route(const Chart& chart, const fabric::Subnet& subnet, PortRef from, PortRef to,
                        std::vector<PortRef>& hops) {
  const Topology& topology = *subnet.topology;
  PortRef at = from;
  if (from.number != 0 && from != to) at = topology.port(hops.emplace_back(from)).peer;
  while (at != to && topology.node(at.node).is_switch() &&
         hops.size() <= topology.switches().size()) {
    const fabric::Node& node = topology.node(at.node);
    const PortNumber out = subnet.tables->output_port(node.switch_index, topology.port(to).lid);
    if (out == 0 && at.node == to.node) return {};
    if (out > node.port_count || !topology.port({at.node, out}).peer) break;
    at = topology.port(hops.emplace_back(PortRef{at.node, out})).peer;
  }
  if (at == to) return {};
  return fmt::format("{} has no route to {}: no working cables join them.",
                     chart.topology.name(at.node), chart.topology.name(to));
}

void measure_route(const fabric::Subnet& subnet, Explanation& route) {
  const auto lower = [](auto& least, auto value) {
    if (value != 0 && (least == 0 || value < least)) least = value;
  };
  const auto pass = [&](PortRef ref) {
    const wire::Mtu mtu = subnet.inventory.port(ref).info.mtu_cap();
    if (is_valid(mtu)) lower(route.mtu, bytes_in(mtu));
  };
  pass(route.from);
  pass(route.to);
  for (const auto* hops : {&route.hops, &route.return_hops}) {
    for (const PortRef hop : *hops) {
      pass(hop);
      pass(subnet.topology->port(hop).peer);
      lower(route.gbps, subnet.topology->port(hop).rate.nominal_gbps());
    }
  }
}

void note_lanes(const fabric::Subnet& subnet, Explanation& route) {
  if (!subnet.lanes || subnet.lanes->empty()) return;
  const Topology& topology = *subnet.topology;
  PortNumber input = 0;
  for (const PortRef hop : route.hops) {
    const PortRef far = topology.port(hop).peer;
    if (const fabric::Node& node = topology.node(hop.node);
        node.is_switch() && topology.node(far.node).is_switch()) {
      route.lanes.push_back(subnet.lanes->table(node.switch_index, input, hop.number).entry(0));
    }
    input = far.number;
  }
}

void apply_policy(const Chart& chart, const policy::PortPolicy& policy, Explanation& route) {
  const auto terms = policy.path({.source = route.from, .destination = route.to});
  if (!terms) {
    const std::string_view rule = terms.error().rule;
    const bool is_by_rule = terms.error().cause != policy::PathRefusal::Cause::no_shared_partition;
    route.problems.push_back(
        fmt::format("{} cannot reach {}: {}{}.", chart.topology.name(route.from),
                    chart.topology.name(route.to), name_of(terms.error().cause),
                    is_by_rule && !rule.empty() ? fmt::format(" ({})", rule) : ""));
    for (const PortRef end : {route.from, route.to}) {
      route.problems.push_back(
          fmt::format("{} is in {}.", chart.topology.name(end), describe_partitions(policy, end)));
    }
    return;
  }
  route.terms = {.partition = partition_of(terms->p_key),
                 .sl = terms->sl,
                 .sl_rule = !terms->rule.empty() ? std::string(terms->rule)
                            : terms->sl != 0     ? "the partition's sl="
                                                 : "the default"};
  if (terms->mtu_limit) route.mtu = std::min(route.mtu, bytes_in(*terms->mtu_limit));
  if (const auto limit = terms->rate_limit ? mbps_of(wire::Rate{*terms->rate_limit}) : 0) {
    route.gbps = std::min(route.gbps, limit / 1000.0);
  }
}

}  // namespace

Explanation explain(const Chart& chart, const fabric::Subnet& subnet,
                    const policy::PortPolicy& policy, PortRef from, PortRef to) {
  Explanation route{from, to};
  const auto note = [&](std::string problem) {
    if (!problem.empty()) route.problems.push_back(std::move(problem));
  };
  note(describe_outage(chart, from));
  if (to != from) note(describe_outage(chart, to));
  if (!route.problems.empty()) return route;

  note(trace_route(chart, subnet, from, to, route.hops));
  if (route.problems.empty()) note(trace_route(chart, subnet, to, from, route.return_hops));
  if (route.problems.empty()) measure_route(subnet, route);
  note_lanes(subnet, route);
  apply_policy(chart, policy, route);
  return route;
}

}  // namespace weft::diag
