#include "weft/routing/unicast/switch_routes.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "weft/base/parallel.hpp"
#include "weft/routing/graph/hop_search.hpp"

namespace weft::routing {
namespace {

/// This many searches' excerpts are in memory at once.
constexpr std::size_t kSearchesPerWave = 32;

/// A copy of the entries that one search decides. In the tables each of them may be in another
/// cache line, which the other searches write to as well.
struct Excerpt {
  std::span<const Vertex> homes;
  std::vector<Destination> destinations;
  std::vector<std::uint32_t> first_of_target;  // in destinations
  std::vector<PortNumber> entries;             // by Vertex, then destination

  Excerpt(const SwitchGraph& graph, std::span<const Vertex> targets) : homes(targets) {
    for (const Vertex home : homes) {
      first_of_target.push_back(destinations.size());
      std::ranges::remove_copy_if(graph.destinations(home), std::back_inserter(destinations),
                                  &Destination::is_host);
    }
    first_of_target.push_back(destinations.size());
    entries.resize(destinations.size() * graph.size());
  }

  PortNumber* entries_of(Vertex vertex) { return entries.data() + vertex * destinations.size(); }
};

void choose_shortest_hops(const SwitchGraph& graph, const HopSearch& search, Excerpt& excerpt) {
  std::array<TargetSet, 256> served_by_port{};
  for (const HopSearch::Visit& visit : search.visits()) {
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
    PortNumber* const entries = excerpt.entries_of(visit.vertex);
    const std::uint32_t* const firsts = excerpt.first_of_target.data();
    for_each_target(visit.targets, [&](unsigned target) {
      for (PortNumber& entry : std::span(entries + firsts[target], entries + firsts[target + 1])) {
        if ((served_by_port[entry] >> target) % 2 == 0) entry = first_port[target];
      }
    });
    for (const Link& link : graph.links(visit.vertex)) served_by_port[link.port] = 0;
  }
  for (std::size_t nth = 0; nth < excerpt.destinations.size(); ++nth) {
    excerpt.entries_of(excerpt.destinations[nth].home)[nth] = excerpt.destinations[nth].port;
  }
}

/// Calls `copy(entry in an excerpt, entry in a table)`, one table after another.
template <class Copy>
void for_each_excerpted(const SwitchGraph& graph, std::vector<Excerpt>& excerpts,
                        ForwardingTables& tables, Copy copy) {
  constexpr std::size_t kTablesPerJob = 64;
  parallel_for(graph.size() / kTablesPerJob + 1, [&](std::size_t job, std::size_t /*worker*/) {
    const Vertex end = std::min<std::size_t>(graph.size(), (job + 1) * kTablesPerJob);
    for (Vertex vertex = job * kTablesPerJob; vertex < end; ++vertex) {
      PortNumber* const row = tables.mutable_row(graph.switch_index(vertex)).data();
      for (Excerpt& excerpt : excerpts) {
        PortNumber* entry = excerpt.entries_of(vertex);
        for (const Destination& each : excerpt.destinations) copy(*entry++, row[each.lid.value]);
      }
    }
  });
}

}  // namespace

void route_switches(const SwitchGraph& graph, const SwitchOrder& order, ForwardingTables& tables) {
  std::vector<Vertex> all(graph.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<HopSearch> searches(worker_count());
  const std::size_t count = searches_for(all.size());
  for (std::size_t first = 0; first < count; first += kSearchesPerWave) {
    std::vector<Excerpt> excerpts;
    for (std::size_t nth = first; nth < std::min(count, first + kSearchesPerWave); ++nth) {
      excerpts.emplace_back(graph, share_of_search(all, nth));
    }
    for_each_excerpted(graph, excerpts, tables,
                       [](PortNumber& copy, PortNumber entry) { copy = entry; });
    parallel_for(excerpts.size(), [&](std::size_t nth, std::size_t worker) {
      searches[worker].run(graph, &order, excerpts[nth].homes);
      choose_shortest_hops(graph, searches[worker], excerpts[nth]);
    });
    for_each_excerpted(graph, excerpts, tables,
                       [](PortNumber copy, PortNumber& entry) { entry = copy; });
  }
}

}  // namespace weft::routing
