#include "weft/routing/host_routes.hpp"

#include <algorithm>
#include <array>

#include "weft/base/parallel.hpp"
#include "weft/routing/tree_builder.hpp"

namespace weft::routing {
namespace {

constexpr float kTrunkWeight = 4;
constexpr int kMostRefinements = 4;
/// Refinement stops when a pass saves less than this share of the routes' cost.
constexpr double kLeastGain = 0.002;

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

class HostRouter {
 public:
  HostRouter(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes)
      : graph_(graph),
        order_(order),
        routes_(routes),
        costs_(graph, order),
        builder_(graph, order, costs_),
        hosts_(hosts_in_routing_order(graph)) {
    for (std::size_t first = 0, end = 1; end <= hosts_.size(); ++end) {
      if (end < hosts_.size() && hosts_[end].home == hosts_[first].home) continue;
      groups_.push_back(std::span(hosts_).subspan(first, end - first));
      first = end;
    }
    for (LinkIndex link = 0; link < graph.link_count(); ++link) {
      costs_.add_load(link, static_cast<std::int64_t>(routes.load[graph.link(link).port_index]));
    }
  }

  /// Returns the share of the routes' cost that the pass saved.
  ///
  /// Each tree depends on the load of all before it, so one thread builds them. Meanwhile another
  /// moves the previous batch into the tables and prepares the next.
  double run(Pass pass) {
    const std::size_t count = searches_for(groups_.size());
    if (count == 0) return 0;
    cost_before_ = cost_after_ = 0;
    prepare(batches_[0], 0, pass);
    for (std::size_t nth = 0; nth < count; ++nth) {
      parallel_for(count > 1 ? 2 : 1, [&](std::size_t job, std::size_t /*worker*/) {
        if (job == 0) return build_trees(batches_[nth % 2], pass);
        Batch& other = batches_[(nth + 1) % 2];
        if (nth > 0) store(other);
        if (nth + 1 < count) prepare(other, nth + 1, pass);
      });
    }
    store(batches_[(count - 1) % 2]);
    for (LinkIndex link = 0; link < graph_.link_count(); ++link) {
      routes_.load[graph_.link(link).port_index] = costs_.load(link);
    }
    return cost_before_ > 0 ? 1 - cost_after_ / cost_before_ : 0;
  }

 private:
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
      for (std::size_t left = batch.groups[group].size(); left > 0; --left) {
        const Tree tree = rest.first(graph_.size());
        rest = rest.subspan(graph_.size());
        if (pass == Pass::refine) cost_before_ += builder_.remove(tree);
        cost_after_ += pass == Pass::improve
                           ? builder_.improve(tree)
                           : builder_.build(tree, pass == Pass::first ? kTrunkWeight : 1);
      }
    }
  }

  void fetch(Batch& batch) const {
    const std::size_t stride = graph_.size();
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      std::array<std::uint8_t, 256> places{};
      places.fill(kNoPlace);
      const std::span<const Link> links = graph_.links(vertex);
      for (std::size_t place = 0; place < links.size(); ++place) places[links[place].port] = place;
      const std::span<const PortNumber> row = routes_.tables.row(graph_.switch_index(vertex));
      std::uint8_t* const entries = &batch.trees[vertex];
      for (std::size_t at = 0; const Destination& destination : batch.destinations) {
        entries[at] = places[row[destination.lid.value]];
        at += stride;
      }
    }
  }

  void store(const Batch& batch) const {
    const std::size_t stride = graph_.size();
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      std::array<PortNumber, 256> ports{};
      ports[kNoPlace] = fabric::kNoRoute;
      std::ranges::transform(graph_.links(vertex), ports.begin(), &Link::port);
      const std::span<PortNumber> row = routes_.tables.mutable_row(graph_.switch_index(vertex));
      const std::uint8_t* const entries = &batch.trees[vertex];
      for (std::size_t at = 0; const Destination& destination : batch.destinations) {
        row[destination.lid.value] =
            destination.home == vertex ? destination.port : ports[entries[at]];
        at += stride;
      }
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
  double cost_before_ = 0;
  double cost_after_ = 0;
};

}  // namespace

// Base LIDs go first, so that they are balanced among themselves. Each later round starts one host
// further on at every switch, and so gives a host the links that its neighbour had before.
std::vector<Destination> hosts_in_routing_order(const SwitchGraph& graph) {
  std::vector<Destination> hosts;
  std::ranges::copy_if(graph.destinations(), std::back_inserter(hosts), &Destination::is_host);
  std::ranges::stable_sort(hosts, {}, &Destination::offset);
  for (auto first = hosts.begin(); first != hosts.end();) {
    const auto end = std::find_if(first, hosts.end(), [&](const Destination& other) {
      return other.home != first->home || other.offset != first->offset;
    });
    std::rotate(first, first + first->offset % (end - first), end);
    first = end;
  }
  return hosts;
}

void route_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes) {
  HostRouter router(graph, order, routes);
  router.run(Pass::first);
  for (int pass = 0; pass < kMostRefinements; ++pass) {
    const double gain = router.run(Pass::refine);
    if (gain < kLeastGain) break;
  }
}

void rebalance_hosts(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes) {
  HostRouter(graph, order, routes).run(Pass::improve);
}

}  // namespace weft::routing
