#include "weft/routing/switch_routes.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "weft/base/parallel.hpp"
#include "weft/routing/hop_search.hpp"

namespace weft::routing {
namespace {

using LidsByTarget = std::array<std::vector<Lid>, kTargetsPerSearch>;

/// One LID from each block that holds any.
std::vector<Lid> samples_of_blocks(const LidsByTarget& lids) {
  std::vector<Lid> samples;
  for (const std::vector<Lid>& some : lids) samples.insert(samples.end(), some.begin(), some.end());
  std::ranges::sort(samples);
  const auto block_of = [](Lid lid) { return lid.value / fabric::ForwardingTables::kBlockSize; };
  samples.erase(std::ranges::unique(samples, {}, block_of).begin(), samples.end());
  return samples;
}

void write_shortest_hops(const SwitchGraph& graph, const HopSearch& search,
                         const LidsByTarget& lids, fabric::ForwardingTables& tables) {
  std::array<TargetSet, 256> served_by_port{};
  constexpr std::size_t kLookAhead = 4;
  const std::vector<Lid> samples = samples_of_blocks(lids);
  const std::span<const HopSearch::Visit> visits = search.visits();
  for (std::size_t nth = 0; nth < visits.size(); ++nth) {
    // Each row is far from the last, and would otherwise be a long wait for memory.
    const Vertex soon = visits[std::min(nth + kLookAhead, visits.size() - 1)].vertex;
    for (const Lid lid : samples)
      __builtin_prefetch(&tables.row(graph.switch_index(soon))[lid.value]);
    const HopSearch::Visit& visit = visits[nth];
    std::array<PortNumber, kTargetsPerSearch> first_port{};
    TargetSet open = visit.targets;
    for (const HopSearch::Hop& hop : search.hops(visit)) {
      // A switch that can go down must, as the search has let others enter it going down.
      const TargetSet served = hop.down ? hop.targets : hop.targets & ~visit.below;
      const PortNumber port = graph.link(hop.link).port;
      served_by_port[port] = served;
      for_each_target(served & open, [&](unsigned target) { first_port[target] = port; });
      open &= ~served;
    }
    const std::span<PortNumber> row = tables.mutable_row(graph.switch_index(visit.vertex));
    for_each_target(visit.targets, [&](unsigned target) {
      for (const Lid lid : lids[target]) {
        PortNumber& entry = row[lid.value];
        if ((served_by_port[entry] >> target) % 2 == 0) entry = first_port[target];
      }
    });
    for (const HopSearch::Hop& hop : search.hops(visit))
      served_by_port[graph.link(hop.link).port] = 0;
  }
}

}  // namespace

void route_switches(const SwitchGraph& graph, const SwitchOrder& order,
                    fabric::ForwardingTables& tables) {
  std::vector<Vertex> all(graph.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<HopSearch> searches(worker_count());
  parallel_for(searches_for(all.size()), [&](std::size_t search, std::size_t worker) {
    const std::span<const Vertex> homes = share_of_search(all, search);
    LidsByTarget lids;
    for (std::size_t target = 0; target < homes.size(); ++target) {
      for (const Destination& each : graph.destinations(homes[target])) {
        if (each.is_host) continue;
        lids[target].push_back(each.lid);
        tables.mutable_row(graph.switch_index(each.home))[each.lid.value] = each.port;
      }
    }
    searches[worker].run(graph, &order, homes);
    write_shortest_hops(graph, searches[worker], lids, tables);
  });
}

}  // namespace weft::routing
