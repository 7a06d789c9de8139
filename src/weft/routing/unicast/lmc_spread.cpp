#include "weft/routing/unicast/lmc_spread.hpp"

#include <algorithm>

#include "weft/routing/unicast/tree_builder.hpp"

namespace weft::routing {
namespace {

/// A link that a lower LID uses counts as if it had half the load of the busiest link on top. More
/// would part few more routes, and would crowd the links that they flee to.
class RangeSpreader {
 public:
  RangeSpreader(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes)
      : graph_(graph),
        order_(order),
        routes_(routes),
        costs_(graph, order, routes.load),
        builder_(graph, order, costs_),
        tree_(graph.size()) {
    // The 127 surcharges of the longest range must fit a load.
    constexpr std::uint32_t kMostSurcharge = 1U << 24U;
    surcharge_ = std::min(std::ranges::max(routes.load) / 2 + 1, kMostSurcharge);
  }

  void run(std::span<const Destination> further) {
    std::vector<Vertex> homes;
    for (const Destination& each : further) {
      if (homes.empty() || homes.back() != each.home) homes.push_back(each.home);
    }
    auto next = further.begin();
    for (std::size_t nth = 0; nth < homes.size(); ++nth) {
      if (nth % kTargetsPerSearch == 0) {
        planner_.search(graph_, order_, costs_, share_of_search(homes, nth / kTargetsPerSearch));
      }
      planner_.make_plan(nth % kTargetsPerSearch, plan_);
      builder_.use(plan_, homes[nth]);
      for (; next != further.end() && next->home == homes[nth]; ++next) spread(*next);
    }
    lift_surcharges();
    costs_.write_loads(graph_, routes_.load);
  }

 private:
  PortNumber& entry(Vertex vertex, std::size_t lid) {
    return routes_.tables.mutable_row(graph_.switch_index(vertex))[lid];
  }

  void spread(const Destination& to) {
    if (to.offset == 1) lift_surcharges();
    for (const Vertex vertex : plan_.vertices) {
      tree_[vertex] = graph_.places(vertex)[entry(vertex, to.lid.value)];
    }
    surcharge_routes_to(to.lid.value - 1);
    builder_.improve(tree_);
    for (const Vertex vertex : plan_.vertices) {
      entry(vertex, to.lid.value) = graph_.ports(vertex)[tree_[vertex]];
    }
  }

  void surcharge_routes_to(std::size_t lid) {
    std::vector<bool> passed(graph_.size());
    for (const Vertex source : plan_.vertices) {
      if (graph_.hosts(source) == 0) continue;
      for (Vertex vertex = source; !passed[vertex];) {
        passed[vertex] = true;
        const LinkIndex link = graph_.link_at(vertex, entry(vertex, lid));
        if (link == kNone) break;
        costs_.add_load(link, surcharge_);
        surcharged_.push_back(link);
        vertex = graph_.link(link).far;
      }
    }
  }

  void lift_surcharges() {
    for (const LinkIndex link : surcharged_) costs_.take_load(link, surcharge_);
    surcharged_.clear();
  }

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  Routes& routes_;
  LinkCosts costs_;
  TreeBuilder builder_;
  RoutePlanner planner_;
  RoutePlan plan_;
  std::vector<std::uint8_t> tree_;
  std::uint32_t surcharge_ = 0;
  std::vector<LinkIndex> surcharged_;
};

}  // namespace

void spread_lmc_ranges(const SwitchGraph& graph, const SwitchOrder& order,
                       std::span<const Destination> further, Routes& routes) {
  RangeSpreader(graph, order, routes).run(further);
}

}  // namespace weft::routing
