#include "weft/routing/host_routes.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "weft/base/parallel.hpp"
#include "weft/routing/tree_builder.hpp"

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
std::vector<Destination> hosts_in_routing_order(std::span<const Destination> destinations) {
  std::vector<Destination> hosts;
  std::ranges::copy_if(destinations, std::back_inserter(hosts), &Destination::is_host);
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
             std::span<const Destination> destinations, Routes& routes)
      : graph_(graph),
        order_(order),
        routes_(routes),
        costs_(graph, order),
        builder_(graph, order, costs_),
        hosts_(hosts_in_routing_order(destinations)) {
    for (std::size_t first = 0, end = 1; end <= hosts_.size(); ++end) {
      if (end < hosts_.size() && hosts_[end].home == hosts_[first].home) continue;
      groups_.push_back(std::span(hosts_).subspan(first, end - first));
      first = end;
    }
    for (LinkIndex link = 0; link < graph.link_count(); ++link) {
      costs_.set_load(link, routes.load[graph.link(link).port_index]);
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
    for (LinkIndex link = 0; link < graph_.link_count(); ++link) {
      routes_.load[graph_.link(link).port_index] = costs_.load(link);
    }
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
    batch.trees.assign(batch.destinations.size() * graph_.size(), kNoPlace);
    if (pass != Pass::first) fetch(batch);
  }

  void build_trees(Batch& batch, Pass pass) {
    std::span<std::uint8_t> rest = batch.trees;
    for (unsigned group = 0; group < batch.groups.size(); ++group) {
      batch.planner.make_plan(group, plan_);
      builder_.use(plan_, batch.groups[group].front().home);
      if (pass == Pass::first) {
        sketch_.assign(graph_.size(), kNoPlace);
        builder_.sketch(sketch_);
      }
      for (std::size_t left = batch.groups[group].size(); left > 0; --left) {
        build_tree(rest.first(graph_.size()), pass);
        rest = rest.subspan(graph_.size());
      }
    }
  }

  void build_tree(Tree tree, Pass pass) {
    switch (pass) {
      case Pass::first:
        std::ranges::copy(sketch_, tree.begin());
        builder_.add_trunk(tree);
        break;
      case Pass::refine:
        cost_before_ += builder_.remove(tree);
        cost_after_ += builder_.build(tree);
        break;
      case Pass::improve: builder_.improve(tree); break;
    }
  }

  /// Calls `copy(vertex, hosts, entries, row)` for a few trees at a time, to stay in the cache.
  /// The switch's entries in those trees are graph_.size() apart.
  template <class Copy>
  void for_each_tile(Batch& batch, Copy copy) const {
    constexpr std::size_t kTreesPerTile = 256;
    const std::span<const Destination> all = batch.destinations;
    for (std::size_t first = 0; first < all.size(); first += kTreesPerTile) {
      const auto hosts = all.subspan(first, std::min(kTreesPerTile, all.size() - first));
      for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
        copy(vertex, hosts, &batch.trees[first * graph_.size() + vertex],
             routes_.tables.mutable_row(graph_.switch_index(vertex)).data());
      }
    }
  }

  void fetch(Batch& batch) const {
    const std::size_t stride = graph_.size();
    for_each_tile(batch, [&](Vertex vertex, std::span<const Destination> hosts,
                             std::uint8_t* entries, const PortNumber* row) {
      const std::span<const std::uint8_t> places = graph_.places(vertex);
      for (std::size_t nth = 0; nth < hosts.size(); ++nth) {
        entries[nth * stride] = places[row[hosts[nth].lid.value]];
      }
    });
  }

  void store(Batch& batch) const {
    const std::size_t stride = graph_.size();
    for_each_tile(batch, [&](Vertex vertex, std::span<const Destination> hosts,
                             const std::uint8_t* entries, PortNumber* row) {
      const std::span<const PortNumber> ports = graph_.ports(vertex);
      for (std::size_t nth = 0; nth < hosts.size(); ++nth) {
        row[hosts[nth].lid.value] = ports[entries[nth * stride]];
      }
    });
    for (const Destination& host : batch.destinations) {
      routes_.tables.mutable_row(graph_.switch_index(host.home))[host.lid.value] = host.port;
    }
  }

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  Routes& routes_;
  LinkCosts costs_;
  TreeBuilder builder_;
  std::vector<Destination> hosts_;
  std::vector<HostGroup> groups_;
  std::array<Batch, 2> batches_;
  RoutePlan plan_;
  std::vector<std::uint8_t> sketch_;
  double cost_before_ = 0;
  double cost_after_ = 0;
};

void route_and_refine(HostRouter& router) {
  router.run(Pass::first);
  for (std::size_t passes = 1;
       passes <= kMostRefinements && passes * router.entries() <= kRefinementBudget; ++passes) {
    if (router.run(Pass::refine) < kLeastGain) break;
  }
}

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
    route_and_refine(router);
  }
}

void rebalance_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes) {
  HostRouter(graph, order, graph.destinations(), routes).run(Pass::improve);
}

}  // namespace weft::routing
