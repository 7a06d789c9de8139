#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "weft/console/view.hpp"
#include "weft/sa/core/subnet_view.hpp"
#include "weft/sm/plan/steps.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::test {

inline bool is_same_cabling(const fabric::Topology& a, const fabric::Topology& b) {
  const auto lost = fabric::lost_trunks(a, b);
  return lost && lost->empty();
}

inline std::vector<std::uint32_t> count_load(const sm::Plan& plan) {
  const fabric::Topology& topology = *plan.topology;
  std::vector<std::uint32_t> load(topology.port_count());
  const routing::SwitchGraph graph(topology);
  for (const routing::Destination& to : graph.destinations()) {
    for (routing::Vertex from = 0; to.is_host && from < graph.size(); ++from) {
      for (routing::Vertex at = from; graph.hosts(from) != 0;) {
        const routing::LinkIndex link =
            graph.link_at(at, plan.routes->tables.output_port(graph.switch_index(at), to.lid));
        if (link == fabric::kNone) break;
        load[graph.link(link).port_index] += graph.hosts(from);
        at = graph.link(link).far;
      }
    }
  }
  return load;
}

/// What a rebuild finds that following a delta has not; or nothing.
inline std::string find_disagreement(const sm::PlanInput& input, const sm::Plan& plan) {
  discover::Snapshot snapshot = discover::assemble_snapshot(input.snapshot.inventory);
  snapshot.virtual_adapters = input.snapshot.virtual_adapters;
  if (!is_same_cabling(snapshot.topology, input.snapshot.topology))
    return "the snapshot's topology";
  if (snapshot.faults != input.snapshot.faults) return "the snapshot's faults";
  for (const fabric::NodeIndex node : snapshot.topology.switches()) {
    if (snapshot.inventory.nodes[node].path != input.snapshot.inventory.nodes[node].path)
      return "a directed route";
  }

  const sm::Plan rebuilt =
      sm::plan_ports({snapshot, input.settings, input.policy, input.exclusions, input.lids,
                      input.cables, input.keys, input.present, input.previous},
                     {})
          .value();
  if (!is_same_cabling(*rebuilt.topology, *plan.topology)) return "the plan's topology";
  for (const fabric::NodeIndex node : snapshot.topology.switches()) {
    if (!std::ranges::equal(rebuilt.cabling->ports(node), plan.cabling->ports(node), {},
                            &fabric::Port::peer, &fabric::Port::peer))
      return "the trunks that old routes may take";
  }
  const auto rest = [](const sm::Plan& each) {
    return std::tie(each.managed, each.is_frozen, each.inlets, each.unplanned_links, each.drained,
                    each.whole, each.faults);
  };
  if (rest(rebuilt) != rest(plan)) return "what the plan manages";
  for (const fabric::PortRef endport : snapshot.topology.endports()) {
    if (!std::ranges::equal(rebuilt.policy->p_keys(endport), plan.policy->p_keys(endport)) ||
        rebuilt.policy->first_p_key(endport) != plan.policy->first_p_key(endport))
      return "the P_Keys";
  }
  if (!verify::verify_routes(*rebuilt.topology, plan.routes->tables).safe()) return "the verdict";
  if (count_load(*input.previous) == input.previous->routes->load &&
      count_load(plan) != plan.routes->load)
    return "the load";
  return {};
}

/// The same for what a manager has published: the index of its SA, and the chart of its console.
inline std::string find_disagreement(const sa::SubnetView& index) {
  if (!index.follows()) return {};
  const sa::SubnetView rebuilt(index.subnet(), nullptr, index.prefix());
  const auto is_found_alike = [&](fabric::PortRef port) {
    return index.find(index.lid_of(port)) == rebuilt.find(index.lid_of(port)) &&
           index.find_own(index.guid_of(port)) == rebuilt.find_own(index.guid_of(port));
  };
  return rebuilt.endports() == index.endports() &&
                 std::ranges::all_of(rebuilt.endports(), is_found_alike)
             ? ""
             : "the SA's index";
}

inline std::string find_disagreement(const console::View& view) {
  const diag::Chart& chart = *view.chart;
  if (!view.subnet || !chart.changed_links) return {};

  const diag::Chart rebuilt = diag::draw_chart(
      {*view.subnet, view.plan->managed, view.plan->exclusions.avoided, {}}, chart);

  // What has gone may get other numbers, so the two are compared by GUID.
  const auto describe = [](const diag::Chart& each) {
    using Facts = std::tuple<Place, Place, diag::Condition, wire::PortState, bool, bool>;
    std::map<std::pair<std::string_view, Facts>, PortRef> all;
    for (const PortRef first : each.links) {
      for (const PortRef end : {first, each.topology.port(first).peer}) {
        const auto [link, state, drained, disabled] = each.facts(end);
        const Place far = each.place_of(each.topology.port(end).peer);
        all[{"link", {each.place_of(end), far, link, state, drained, disabled}}] = end;
      }
    }
    for (PortRef node{0, 0}; const auto [condition, reachable] : each.nodes) {
      all[{"node", {each.place_of(node), {}, condition, {}, reachable, false}}] = node;
      ++node.node;
    }
    for (const diag::DegradedLink& link : each.degraded)
      all[{"slow link",
           {each.place_of(link.end), {}, {}, {}, link.is_common, !!link.limited_end}}] = link.end;
    return all;
  };
  for (const auto& [one, other] : {std::pair(&chart, &rebuilt), std::pair(&rebuilt, &chart)}) {
    const auto others = describe(*other);
    for (const auto& [facts, port] : describe(*one)) {
      if (!others.contains(facts))
        return fmt::format("the chart's {} at {}", facts.first, one->topology.name(port));
    }
  }
  return view.census.cables == diag::take_census(*view.subnet->topology).cables ? "" : "the census";
}

}  // namespace weft::test
