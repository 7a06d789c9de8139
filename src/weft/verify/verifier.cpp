#include "weft/verify/verifier.hpp"

#include <cassert>

#include "weft/base/text.hpp"
#include "weft/verify/fault_search.hpp"
#include "weft/verify/lane_waits.hpp"
#include "weft/verify/safety_proof.hpp"
#include "weft/verify/switch_graph.hpp"

namespace weft::verify {

Verdict verify_routes(const Topology& topology, const ForwardingTables& tables, Lid unjudged) {
  assert(tables.switch_count() == topology.switches().size());
  const SwitchGraph graph(topology, unjudged);
  LidFaults lid_faults = find_lid_faults(topology);
  if (const auto turns = lid_faults.none() ? prove_passed_on(graph, tables) : std::nullopt) {
    if (turns->find_cycle().empty()) return {};
  }

  Verdict verdict = search_for_faults(topology, graph, tables);
  verdict.lid_faults = std::move(lid_faults);
  assert(!verdict.safe());
  return verdict;
}

Verdict verify_routes(const Topology& topology, const ForwardingTables& tables,
                      const fabric::LaneMap& lanes, Lid unjudged) {
  Verdict verdict = verify_routes(topology, tables, unjudged);
  if (lanes.empty() || !verdict.any_credit_loop) return verdict;
  const SwitchGraph graph(topology, unjudged);
  const auto find_loop = [&](bool hosts_only) {
    LaneWaits waits(topology, graph, lanes);
    waits.add_routes(tables, hosts_only);
    return waits.find_cycle();
  };
  verdict.lanes = lanes.lanes_used();
  verdict.credit_loop = find_loop(false);
  verdict.any_credit_loop = !verdict.credit_loop.empty();
  std::vector<LoopHop> host_loop;
  if (verdict.any_credit_loop) host_loop = find_loop(true);
  verdict.host_credit_loop = !host_loop.empty();
  if (verdict.host_credit_loop) verdict.credit_loop = std::move(host_loop);
  return verdict;
}

LidFaults find_lid_faults(const Topology& topology) {
  LidFaults faults;
  std::vector<PortRef> owners;
  for (const PortRef endport : topology.endports()) {
    const std::size_t first = topology.port(endport).lid.value;
    const std::size_t end = first + lid_count_of(topology.port(endport));
    if (end == first) {
      if (++faults.missing <= kMaxExamples) faults.missing_examples.push_back(endport);
      continue;
    }
    if (owners.size() < end) owners.resize(end);
    bool clashes = false;
    for (std::size_t lid = first; lid < end; ++lid) {
      if (!owners[lid]) {
        owners[lid] = endport;
      } else if (!std::exchange(clashes, true) && ++faults.duplicates <= kMaxExamples) {
        faults.duplicate_examples.push_back({Lid(lid), owners[lid], endport});
      }
    }
  }
  return faults;
}

std::string summary(const Verdict& verdict, bool excuses_idle_routes) {
  const LidFaults& lids = verdict.lid_faults;
  std::string text;
  if (lids.missing > 0) text += count_of(lids.missing, "port") + " without a LID, ";
  if (lids.duplicates > 0) text += count_of(lids.duplicates, "duplicate LID") + ", ";
  if (verdict.lost_switch_routes == 0) {
    text += "every route arrives, ";
  } else if (excuses_idle_routes && !verdict.loses_routes_in_use()) {
    text += "every route that hosts use arrives, ";
  } else {
    text += fmt::format("{} and {} lost, ", count_of(verdict.lost_host_pairs, "host pair"),
                        count_of(verdict.lost_switch_routes, "switch route"));
  }
  if (verdict.host_credit_loop) return text + "a credit loop between hosts";
  if (verdict.any_credit_loop) return text + "a credit loop on routes to or from switches";
  return text + "no credit loop" +
         (verdict.lanes > 1 ? fmt::format(" on {} lanes", verdict.lanes) : "");
}

std::string describe(const RouteBreak& broken, const Topology& topology) {
  std::string lids =
      fmt::format("{} (LID {})", topology.name(broken.first_destination), broken.first_lid);
  if (broken.lids > 1) lids += " and " + count_of(broken.lids - 1, "other LID");
  const unsigned port = broken.at.number;
  std::string deed;
  switch (broken.why) {
    case Loss::no_entry: deed = "has no entry for " + lids; break;
    case Loss::dead_port:
      deed = fmt::format(
          "sends packets for {} to port {}, which {}", lids, port,
          port > topology.node(broken.at.node).port_count ? "does not exist" : "has no link");
      break;
    case Loss::wrong_endport:
      deed = fmt::format("delivers packets for {} to {}, on port {}", lids,
                         port == 0 ? "itself" : topology.name(topology.port(broken.at).peer), port);
      break;
    case Loss::forwarding_loop:
      deed = fmt::format("sends packets for {} round a forwarding loop, by port {} to {}", lids,
                         port, topology.name(topology.port(broken.at).peer.node));
      break;
  }
  return fmt::format("{} {}: {} and {} lost", topology.name(broken.at.node), deed,
                     count_of(broken.host_pairs, "host pair"),
                     count_of(broken.switch_routes, "switch route"));
}

}  // namespace weft::verify
