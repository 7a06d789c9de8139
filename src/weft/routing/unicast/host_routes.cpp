#include "weft/routing/unicast/host_routes.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <tuple>

#include "weft/base/parallel.hpp"
#include "weft/routing/graph/table_column.hpp"
#include "weft/routing/unicast/lmc_spread.hpp"
#include "weft/routing/unicast/tree_builder.hpp"
#include "weft/routing/unicast/trunk_builder.hpp"

namespace weft::routing {
namespace {

constexpr std::size_t kMostRefinements = 4;
/// Refinement stops when a pass saves less than this share of the routes' cost.
constexpr double kLeastGain = 0.01;
constexpr double kNoGain = 0.00003;
/// The table entries that all refinement may visit: about a second's work. The first pass does best
/// on the largest fabrics, whose switches have many links to choose from.
constexpr std::size_t kRefinementBudget = 48'000'000;

enum class Pass { first, refine, improve };

/// Hosts on one switch, and so with one plan.
using HostGroup = std::span<const Destination>;

/// The groups that one search serves, with their trees.
struct Batch {
  std::span<const HostGroup> groups;
  std::vector<Destination> destinations;
  RoutePlanner planner;
  std::vector<std::uint8_t> trees;
};

// The LIDs of an LMC range are routed in rounds. Each round starts one host further on at every
// switch, and so gives a host the links that its neighbour had before.
std::vector<Destination> in_routing_order(std::vector<Destination> hosts) {
  std::ranges::sort(hosts, {}, [](const Destination& host) {
    return std::tuple(host.offset, host.home, host.port);
  });
  for (auto first = hosts.begin(); first != hosts.end();) {
    const auto end = std::find_if(first, hosts.end(), [&](const Destination& other) {
      return other.home != first->home || other.offset != first->offset;
    });
    std::rotate(first, first + first->offset % (end - first), end);
    first = end;
  }
  return hosts;
}

class HostRouter {
 public:
  HostRouter(const SwitchGraph& graph, const SwitchOrder& order,
             const std::vector<Destination>& hosts, Routes& routes)
      : graph_(graph),
        order_(order),
        routes_(routes),
        costs_(graph, order, routes.load),
        builder_(graph, order, costs_),
        trunks_(graph, order, costs_),
        hosts_(in_routing_order(hosts)) {
    for (std::size_t first = 0, end = 1; end <= hosts_.size(); ++end) {
      if (end < hosts_.size() && hosts_[end].home == hosts_[first].home) continue;
      groups_.push_back(std::span(hosts_).subspan(first, end - first));
      first = end;
    }
  }

  std::size_t entries() const { return hosts_.size() * graph_.size(); }

  /// Returns the share of the routes' cost that the pass saved.
  ///
  /// Each tree depends on the load of all before it, so one thread builds them. Meanwhile another
  /// moves the previous batch into the tables and prepares the next.
  double run(Pass pass) {
    const std::size_t count = searches_for(groups_.size());
    if (count == 0) return 0;
    cost_before_ = cost_after_ = 0;
    prepare(batches_[0], 0, pass);
    for (std::size_t nth = 0;; ++nth) {
      Batch& batch = batches_[nth % 2];
      Batch& other = batches_[(nth + 1) % 2];
      parallel_for(count > 1 ? 2 : 1, [&](std::size_t job, std::size_t /*worker*/) {
        if (job == 0) return build_trees(batch, pass);
        if (nth > 0) store(other);
        if (nth + 1 < count) prepare(other, nth + 1, pass);
      });
      // In a regular fabric the first batch shows that there is nothing to gain.
      if (nth + 1 == count || (pass == Pass::refine && gain() < kNoGain)) {
        store(batch);
        break;
      }
    }
    costs_.write_loads(graph_, routes_.load);
    return gain();
  }

 private:
  double gain() const { return cost_before_ > 0 ? 1 - cost_after_ / cost_before_ : 0; }

  void prepare(Batch& batch, std::size_t nth, Pass pass) const {
    batch.groups = share_of_search(groups_, nth);
    batch.destinations.clear();
    std::vector<Vertex> homes;
    for (const HostGroup& group : batch.groups) {
      homes.push_back(group.front().home);
      batch.destinations.insert(batch.destinations.end(), group.begin(), group.end());
    }
    batch.planner.search(graph_, order_, costs_, homes);
    batch.trees.resize(batch.destinations.size() * graph_.size());
    if (pass != Pass::first) fetch(batch);
  }

  void build_trees(Batch& batch, Pass pass) {
    std::span<std::uint8_t> rest = batch.trees;
    for (unsigned group = 0; group < batch.groups.size(); ++group) {
      batch.planner.make_plan(group, plan_);
      const Vertex home = batch.groups[group].front().home;
      builder_.use(plan_, home);
      const std::span<std::uint8_t> trees = rest.first(batch.groups[group].size() * graph_.size());
      rest = rest.subspan(trees.size());
      if (pass == Pass::first) {
        trunks_.build(plan_, home, builder_, trees);
        continue;
      }
      for (std::size_t first = 0; first < trees.size(); first += graph_.size()) {
        const Tree tree = trees.subspan(first, graph_.size());
        if (pass == Pass::improve) {
          builder_.improve(tree);
        } else {
          cost_before_ += builder_.remove(tree);
          cost_after_ += builder_.build(tree);
        }
      }
    }
  }

  /// Calls `copy(translation, entry in a tree, entry in a table)` for all entries of the batch. A
  /// few switches at a time share each visit to a tree, and keep their rows in the cache.
  template <class Copy>
  void for_each_entry(Batch& batch,
                      std::span<const std::uint8_t> (SwitchGraph::*translation)(Vertex) const,
                      Copy copy) const {
    constexpr std::size_t kSwitchesAtOnce = 8;
    std::vector<std::uint16_t> lids;
    lids.reserve(batch.destinations.size());
    for (const Destination& host : batch.destinations) lids.push_back(host.lid.value);
    const std::size_t stride = graph_.size();
    const auto copy_some = [&](Vertex first, auto count) {
      constexpr std::size_t kCount = decltype(count)::value;
      std::array<PortNumber*, kCount> rows{};
      for (std::size_t nth = 0; nth < kCount; ++nth) {
        rows[nth] = routes_.tables.mutable_row(graph_.switch_index(first + nth)).data();
      }
      const std::uint8_t* translations = (graph_.*translation)(first).data();
      std::uint8_t* entries = &batch.trees[first];
      for (const std::size_t lid : lids) {
#pragma GCC unroll 8
        for (std::size_t nth = 0; nth < kCount; ++nth) {
          copy(translations + nth * SwitchGraph::kPortNumbers, entries[nth], rows[nth][lid]);
        }
        entries += stride;
      }
    };
    Vertex first = 0;
    for (; first + kSwitchesAtOnce <= stride; first += kSwitchesAtOnce) {
      copy_some(first, std::integral_constant<std::size_t, kSwitchesAtOnce>());
    }
    for (; first < stride; ++first) copy_some(first, std::integral_constant<std::size_t, 1>());
  }

  void fetch(Batch& batch) const {
    for_each_entry(batch, &SwitchGraph::places,
                   [](const std::uint8_t* places, std::uint8_t& place, PortNumber port) {
                     place = places[port];
                   });
  }

  void store(Batch& batch) const {
    for_each_entry(
        batch, &SwitchGraph::ports,
        [](const PortNumber* ports, std::uint8_t place, PortNumber& port) { port = ports[place]; });
    for (const Destination& host : batch.destinations) {
      routes_.tables.mutable_row(graph_.switch_index(host.home))[host.lid.value] = host.port;
    }
  }

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  Routes& routes_;
  LinkCosts costs_;
  TreeBuilder builder_;
  TrunkBuilder trunks_;
  std::vector<Destination> hosts_;
  std::vector<HostGroup> groups_;
  std::array<Batch, 2> batches_;
  RoutePlan plan_;
  double cost_before_ = 0;
  double cost_after_ = 0;
};

}  // namespace

// Most traffic goes to base LIDs, so they are balanced among themselves before the rest is added.
void route_hosts(const SwitchGraph& graph, const SwitchOrder& order,
                 std::span<const Destination> destinations, Routes& routes) {
  for (const bool base : {true, false}) {
    std::vector<Destination> hosts;
    std::ranges::copy_if(destinations, std::back_inserter(hosts), [&](const Destination& each) {
      return each.is_host && (each.offset == 0) == base;
    });
    if (hosts.empty()) continue;
    HostRouter router(graph, order, hosts, routes);
    router.run(Pass::first);
    for (std::size_t passes = 1;
         passes <= kMostRefinements && passes * router.entries() <= kRefinementBudget; ++passes) {
      if (router.run(Pass::refine) < kLeastGain) break;
    }
    if (!base && router.entries() <= kRefinementBudget)
      spread_lmc_ranges(graph, order, hosts, routes);
  }
}

// The n-th LIDs of all ports are balanced among themselves. Else the base LIDs, which come first
// and carry most, would fill a new link's share for all.
void rebalance_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes) {
  std::map<std::uint8_t, std::vector<Destination>> by_offset;
  std::vector<Destination> further;
  for (const Destination& each : graph.destinations()) {
    if (each.is_host) by_offset[each.offset].push_back(each);
    if (each.is_host && each.offset != 0) further.push_back(each);
  }
  std::vector<std::uint32_t> total(routes.load.size());
  TableColumn column(graph, order, graph.hosts());
  for (const auto& [offset, hosts] : by_offset) {
    if (!further.empty()) {
      std::ranges::fill(routes.load, 0);
      for (const Destination& host : hosts) {
        column.read(routes.tables, host);
        column.add_load(routes.load, 1);
      }
    }
    HostRouter(graph, order, hosts, routes).run(Pass::improve);
    std::ranges::transform(total, routes.load, total.begin(), std::plus());
  }
  routes.load = std::move(total);
  if (!further.empty() && further.size() * graph.size() <= kRefinementBudget)
    spread_lmc_ranges(graph, order, further, routes);
}

}  // namespace weft::routing
