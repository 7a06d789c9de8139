#include "weft/diag/explanation.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"
#include "weft/diag/guests.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::diag {
namespace {

/// Follows the forwarding tables. Returns why the route ends early, or nothing. A virtual port has
/// the routes of its host.
std::string trace_route(const KnownFabric& known, PortRef from, const policy::Party& destination,
                        std::vector<PortRef>& hops) {
  const auto& [chart, subnet, policy, is_watched] = known;
  const Topology& topology = *subnet.topology;
  const PortRef to = destination.port;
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
  return fmt::format(
      "{} has no route to {}: {}.", chart.topology.name(at.node),
      name_party(chart.topology, destination),
      is_watched ? "its table, as last read, does not lead there" : "no working cables join them");
}

void measure_route(const fabric::Subnet& subnet, Explanation& route) {
  const auto lower = [](auto& least, auto value) {
    if (value != 0 && (least == 0 || value < least)) least = value;
  };
  const auto pass = [&](PortRef ref) {
    const wire::Mtu mtu = subnet.inventory.port(ref).info.mtu_cap();
    if (is_valid(mtu)) lower(route.mtu, bytes_in(mtu));
  };
  pass(route.from.port);
  pass(route.to.port);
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

std::string describe_refusal(const policy::PathRefusal& refusal) {
  const bool is_by_rule = refusal.cause != policy::PathRefusal::Cause::no_shared_partition;
  return fmt::format("{}{}", name_of(refusal.cause),
                     is_by_rule && !refusal.rule.empty() ? fmt::format(" ({})", refusal.rule) : "");
}

/// The lane of an SL as packets leave the first switch.
std::optional<unsigned> lane_of(const KnownFabric& known, const Explanation& route, unsigned sl) {
  const auto exit = std::ranges::find_if(
      route.hops, [&](PortRef hop) { return known.chart.topology.node(hop.node).is_switch(); });
  if (exit == route.hops.end() || !route.lanes.empty()) return std::nullopt;
  const policy::Options& options = known.policy.policy().options;
  if (!options.qos) return 0;
  return policy::sl_to_vl_table(options.lanes_of(policy::PortKind::switch_external),
                                known.subnet.inventory.port(*exit).info)
      .entry(sl);
}

Explanation::Terms terms_from(const KnownFabric& known, const Explanation& route,
                              const policy::PathTerms& path) {
  if (known.is_watched) return {partition_of(path.p_key)};
  return {.partition = partition_of(path.p_key),
          .sl = path.sl,
          .sl_rule = !path.rule.empty() ? std::string(path.rule)
                     : path.sl != 0     ? "the partition's sl="
                                        : "the default",
          .lane = lane_of(known, route, path.sl)};
}

void list_shared_partitions(const KnownFabric& known, Explanation& route) {
  for (const PKey key : known.policy.shared_p_keys(route.from, route.to)) {
    const auto path = known.policy.path({route.from, route.to, key});
    route.shared.push_back(path ? terms_from(known, route, *path)
                                : Explanation::Terms{.partition = partition_of(key),
                                                     .refusal = describe_refusal(path.error())});
  }
}

void apply_policy(const KnownFabric& known, Explanation& route) {
  const auto& [chart, subnet, policy, is_watched] = known;
  const auto terms = policy.path({.source = route.from, .destination = route.to});
  if (!terms) {
    route.problems.push_back(
        fmt::format("{} cannot reach {}: {}.", name_party(chart.topology, route.from),
                    name_party(chart.topology, route.to), describe_refusal(terms.error())));
    for (const policy::Party& end : {route.from, route.to}) {
      route.problems.push_back(fmt::format("{} is in {}.", name_party(chart.topology, end),
                                           describe_partitions(policy, end)));
      const auto is_stale = [&](PKey key) { return key && !policy::allows(end.guest->keys, key); };
      if (end.guest && end.guest->is_active() && std::ranges::any_of(end.guest->table, is_stale))
        route.problems.emplace_back(
            "It still has a P_Key against the policy, so packets may pass; see 'weft status'.");
    }
    return;
  }
  route.terms = terms_from(known, route, *terms);
  if (terms->mtu_limit) route.mtu = std::min(route.mtu, bytes_in(*terms->mtu_limit));
  if (const auto limit = terms->rate_limit ? mbps_of(wire::Rate{*terms->rate_limit}) : 0) {
    route.gbps = std::min(route.gbps, limit / 1000.0);
  }
}

}  // namespace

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

Explanation explain(const KnownFabric& known, const policy::Party& from, const policy::Party& to) {
  Explanation route{from, to};
  const auto note = [&](std::string problem) {
    if (!problem.empty()) route.problems.push_back(std::move(problem));
  };
  note(describe_outage(known.chart, from.port));
  if (to.port != from.port) note(describe_outage(known.chart, to.port));
  for (const policy::Party& end : {from, to}) {
    if (end.guest && !end.guest->is_active())
      note(name_party(known.chart.topology, end) + " has not been activated; see 'weft status'.");
  }
  if (!route.problems.empty()) return route;

  note(trace_route(known, from.port, to, route.hops));
  if (route.problems.empty()) note(trace_route(known, to.port, from, route.return_hops));
  if (route.problems.empty()) measure_route(known.subnet, route);
  note_lanes(known.subnet, route);
  apply_policy(known, route);
  list_shared_partitions(known, route);
  return route;
}

}  // namespace weft::diag
