#pragma once

#include <algorithm>
#include <string>

#include "weft/sm/plan/ports.hpp"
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
  const discover::Snapshot snapshot = discover::assemble_snapshot(input.snapshot.inventory);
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
    if (!std::ranges::equal(rebuilt.policy->p_keys(endport), plan.policy->p_keys(endport)))
      return "the P_Keys";
  }
  if (!verify::verify_routes(*rebuilt.topology, plan.routes->tables).safe()) return "the verdict";
  if (count_load(*input.previous) == input.previous->routes->load &&
      count_load(plan) != plan.routes->load)
    return "the load";
  return {};
}

}  // namespace weft::test
