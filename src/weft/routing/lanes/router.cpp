#include "weft/routing/lanes/router.hpp"

#include <algorithm>
#include <ranges>

#include "weft/routing/lanes/trees.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/order/turn_weights.hpp"

namespace weft::routing {
namespace {

/// In the steps of LaneTrees: under half a minute's work for a first route to every LID. Refinement
/// stops far sooner.
constexpr std::uint64_t kLaneStepBudget = 1'000'000'000;
constexpr std::uint64_t kLaneRefinementBudget = 400'000'000;
constexpr std::size_t kLaneRefinements = 3;
constexpr float kFirstPriceOfNewWait = 0.25F;
/// Moving working routes pauses them, so their tree must become cheaper by this factor.
constexpr double kGainWorthAPause = 1.005;
/// Lanes are used only if they take this share off the crowding.
constexpr double kLeastGainFromLanes = 0.01;
/// An order that forbids less than this share of the shortest routes' turns leaves nothing to gain.
constexpr double kShareNotWorthLanes = 0.002;

class LaneRouter {
 public:
  LaneRouter(const fabric::Topology& topology, const SwitchGraph& graph,
             const fabric::LaneMap& lanes)
      : graph_(graph),
        backbone_(graph),
        trees_(graph, lanes, backbone_),
        routes_{fabric::ForwardingTables(graph.size(), topology.top_lid()),
                SwitchOrder(backbone_.sequence()).guids(graph), false,
                std::vector<std::uint32_t>(topology.port_count()), lanes} {
    // The switches take turns, so that the first do not use up the choices.
    std::vector<std::pair<std::size_t, const Destination*>> turns;
    for (const Vertex home : backbone_.sequence()) {
      std::size_t turn = 0;
      for (const Destination& each : graph.destinations(home)) {
        if (each.is_host) turns.emplace_back(turn++, &each);
      }
    }
    std::ranges::stable_sort(turns, {}, [](const auto& entry) { return entry.first; });
    for (const auto& [turn, host] : turns) hosts_.push_back(*host);
    trees_.set_price_of_new_wait(kFirstPriceOfNewWait);
  }

  /// Comes first, so that no new route takes the place of one that works.
  void keep(const fabric::ForwardingTables& tables) {
    for (const Destination& each : graph_.destinations()) {
      if (tables.output_port(graph_.switch_index(each.home), each.lid) != each.port) continue;
      const Exits kept = trees_.keep(each.home, read(tables, each.lid));
      write(each, kept);
      if (each.is_host) trees_.add_load(kept, 1);
    }
  }

  /// False if the budget ran out.
  bool complete_hosts() {
    return std::ranges::all_of(hosts_, [&](const Destination& host) {
      complete(host, read(routes_.tables, host.lid));
      return trees_.steps() < kLaneStepBudget;
    });
  }

  void refine(std::size_t passes, double least_gain) {
    const std::uint64_t limit = trees_.steps() + kLaneRefinementBudget;
    for (std::size_t pass = 1; pass <= passes; ++pass) {
      trees_.set_price_of_new_wait(kFirstPriceOfNewWait / static_cast<float>(1U << pass));
      for (const Destination& host : hosts_) {
        if (trees_.steps() > limit) return;
        Exits loser = read(routes_.tables, host.lid);
        trees_.add_load(loser, -1);
        Exits winner = trees_.grow(host.home, {}, loser);
        if (trees_.cost(winner) * least_gain > trees_.cost(loser)) std::swap(winner, loser);
        trees_.release(loser);
        trees_.add_load(winner, 1);
        write(host, winner);
      }
    }
  }

  /// The other LIDs of a switch follow one of its hosts where they can, which adds no wait.
  Routes finish() && {
    for (const Destination& each : graph_.destinations()) {
      if (each.is_host) continue;
      const std::span<const Destination> near = graph_.destinations(each.home);
      const auto host = std::ranges::find_if(near, &Destination::is_host);
      complete(each, read(routes_.tables, host == near.end() ? each.lid : host->lid));
    }
    for (LinkIndex link = 0; link < graph_.link_count(); ++link) {
      routes_.load[graph_.link(link).port_index] = trees_.load(link);
    }
    return std::move(routes_);
  }

 private:
  Exits read(const fabric::ForwardingTables& tables, Lid lid) const {
    Exits exits(graph_.size());
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      exits[vertex] = graph_.link_at(vertex, tables.output_port(graph_.switch_index(vertex), lid));
    }
    return exits;
  }

  void write(const Destination& to, const Exits& exits) {
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      routes_.tables.mutable_row(graph_.switch_index(vertex))[to.lid.value] =
          exits[vertex] == kNone ? fabric::kNoRoute : graph_.link(exits[vertex]).port;
    }
    routes_.tables.mutable_row(graph_.switch_index(to.home))[to.lid.value] = to.port;
  }

  /// Gives a route to the switches that lack one, by `model` where that fits.
  void complete(const Destination& to, Exits model) {
    const Exits kept = read(routes_.tables, to.lid);
    if (std::ranges::count(kept, kNone) == 1 && graph_.size() > 1) return;
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      if (kept[vertex] != kNone) model[vertex] = kept[vertex];
    }
    if (to.is_host) trees_.add_load(kept, -1);
    const Exits whole = trees_.grow(to.home, model, backbone_.exits_to(to.home));
    trees_.release(kept);
    if (to.is_host) trees_.add_load(whole, 1);
    write(to, whole);
  }

  const SwitchGraph& graph_;
  Backbone backbone_;
  LaneTrees trees_;
  Routes routes_;
  std::vector<Destination> hosts_;
};

/// What all routes between hosts suffer from each other.
double crowding(const SwitchGraph& graph, const Routes& routes) {
  double sum = 0;
  for (LinkIndex index = 0; index < graph.link_count(); ++index) {
    const Link& link = graph.link(index);
    const std::uint32_t load = routes.load[link.port_index];
    sum += static_cast<double>(load) * link_cost(link.slowness, load, graph.host_count());
  }
  return sum;
}

bool forbids_shortest_routes(const SwitchGraph& graph, const Routes& routes) {
  const TurnWeights weights = shortest_route_turns(graph);
  const SwitchOrder order(vertices_of(graph, routes.order));
  return forbidden_weight(graph, weights, order) > kShareNotWorthLanes * weights.total();
}

Routes on_lanes_if_better(const fabric::Topology& topology, const fabric::LaneMap& lanes,
                          Routes on_one_lane) {
  if (lanes.lanes_used() == 1) return on_one_lane;
  const SwitchGraph graph(topology);
  if (!forbids_shortest_routes(graph, on_one_lane)) return on_one_lane;
  LaneRouter router(topology, graph, lanes);
  if (!router.complete_hosts()) return on_one_lane;
  router.refine(kLaneRefinements, 1);
  Routes routes = std::move(router).finish();
  if (crowding(graph, routes) > crowding(graph, on_one_lane) * (1 - kLeastGainFromLanes)) {
    return on_one_lane;
  }
  return routes;
}

/// Whether a cable between switches is new, or has changed its rate.
bool has_new_cable(const fabric::Topology& previous, const fabric::Topology& topology) {
  for (const fabric::NodeIndex node : topology.switches()) {
    const auto was = previous.find(topology.node(node).guid);
    if (!was || previous.node(*was).port_count != topology.node(node).port_count) return true;
    for (std::size_t number = 1; number < topology.ports(node).size(); ++number) {
      const fabric::Port& now = topology.ports(node)[number];
      const fabric::Port& before = previous.ports(*was)[number];
      if (!now.peer || !topology.node(now.peer.node).is_switch()) continue;
      if (!before.peer || before.rate != now.rate ||
          previous.node(before.peer.node).guid != topology.node(now.peer.node).guid) {
        return true;
      }
    }
  }
  return false;
}

std::optional<Routes> mend_and_balance(const fabric::Topology& topology,
                                       const fabric::ForwardingTables& tables,
                                       const fabric::LaneMap& lanes, bool rebalance) {
  if (lanes.lanes_used() == 1) return std::nullopt;
  const SwitchGraph graph(topology);
  LaneRouter router(topology, graph, lanes);
  router.keep(tables);
  if (!router.complete_hosts()) return std::nullopt;
  if (rebalance) router.refine(1, kGainWorthAPause);
  return std::move(router).finish();
}

}  // namespace

Routes route(const fabric::Topology& topology, const fabric::LaneMap& lanes) {
  return on_lanes_if_better(topology, lanes, route(topology));
}

Repair reroute(const fabric::Topology& previous, const Routes& routes,
               const fabric::Topology& topology, const fabric::LaneMap& lanes) {
  if (routes.lanes.empty()) {
    Repair repair = reroute(previous, routes, topology);
    if (topology.switches().size() > previous.switches().size() && repair.routes.follows_order) {
      repair.routes = on_lanes_if_better(topology, lanes, std::move(repair.routes));
    }
    return repair;
  }
  const bool rebalance = has_new_cable(previous, topology);
  auto mended =
      mend_and_balance(topology, carry_over(previous, routes.tables, topology, topology.top_lid()),
                       lanes, rebalance);
  if (!mended) return {route(topology), true, true};
  return {std::move(*mended), false, rebalance};
}

std::optional<Routes> mend_on_lanes(const fabric::Topology& topology,
                                    const fabric::ForwardingTables& tables,
                                    const fabric::LaneMap& lanes) {
  return mend_and_balance(topology, tables, lanes, false);
}

}  // namespace weft::routing
