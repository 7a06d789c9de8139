#include "weft/routing/lanes/router.hpp"

#include <algorithm>
#include <numeric>

#include "weft/fabric/delta.hpp"
#include "weft/routing/lanes/trees.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/order/turn_weights.hpp"
#include "weft/routing/write_schedule.hpp"

namespace weft::routing {
namespace {

/// In the steps of LaneTrees: under half a minute's work for a first route to every LID. Refinement
/// stops after about two seconds, which for fresh routes include that work.
constexpr std::uint64_t kLaneStepBudget = 700'000'000;
constexpr std::uint64_t kLaneRefinementBudget = 50'000'000;
constexpr std::size_t kLaneRefinements = 3;
constexpr float kFirstPriceOfNewWait = 0.25F;
/// The share of a usual link's flows that may go to the hosts that start out with one tree.
constexpr double kShareOfOneTree = 0.5;
/// Moving working routes costs writes and can reorder packets, so their tree must become cheaper by
/// this factor.
constexpr double kGainWorthAMove = 1.005;
constexpr std::size_t kMostRepairAttempts = 8;
/// Lanes are used only if they take this share off the crowding.
constexpr double kLeastGainFromLanes = 0.01;
/// An order that forbids less than this share of the shortest routes' turns leaves nothing to gain.
constexpr double kShareNotWorthLanes = 0.002;

class LaneRouter {
 public:
  /// See LaneTrees for `multicast_links`. Up to `sharers` hosts of a switch get the same first
  /// tree.
  LaneRouter(const Topology& topology, const SwitchGraph& graph, const fabric::LaneMap& lanes,
             const std::optional<std::vector<LinkIndex>>& multicast_links, std::size_t sharers = 1)
      : graph_(graph),
        backbone_(graph),
        trees_(graph, lanes, backbone_, multicast_links),
        routes_{ForwardingTables(graph.size(), topology.top_lid()),
                SwitchOrder(backbone_.sequence()).guids(graph), false,
                std::vector<std::uint32_t>(topology.port_count()), lanes} {
    for (const Vertex home : backbone_.sequence()) {
      std::size_t nth = 0;
      for (const Destination& each : graph.destinations(home)) {
        if (!each.is_host) continue;
        hosts_.push_back(
            {each, nth / sharers, nth == 0 ? Lid() : hosts_.back().lid, nth % sharers != 0});
        ++nth;
      }
    }
    std::ranges::stable_sort(hosts_, {}, &Host::turn);
    trees_.begin_pass(kFirstPriceOfNewWait);
  }

  /// Comes first, so that no new route takes the place of one that works.
  void keep(const ForwardingTables& tables, std::span<const Lid> spared_lids) {
    running_ = &tables;
    for (const Destination& each : graph_.destinations()) trees_.note_running(running(each));
    std::vector<Exits> spared;
    for (const Lid lid : spared_lids) {
      if (const Destination* to = graph_.destination(lid)) spared.push_back(running(*to));
    }
    trees_.make_room(spared);
    for (const Destination& each : graph_.destinations()) {
      const Exits kept = trees_.keep(each.home, running(each));
      write(each, kept);
      if (each.is_host) trees_.add_load(kept, 1);
    }
  }

  /// False if the budget ran out.
  bool complete_hosts() {
    return std::ranges::all_of(hosts_, [&](const Host& host) {
      const Exits sibling = host.sibling ? read(host.sibling) : Exits();
      complete(host, host.shares_tree ? sibling : Exits(), sibling);
      return trees_.steps() < kLaneStepBudget;
    });
  }

  void refine(std::size_t passes, double least_gain) {
    const std::uint64_t limit = (running_ != nullptr ? trees_.steps() : 0) + kLaneRefinementBudget;
    for (std::size_t pass = 1; pass <= passes; ++pass) {
      trees_.begin_pass(kFirstPriceOfNewWait / static_cast<float>(1U << pass));
      for (const Host& host : hosts_) {
        if (trees_.steps() > limit) return;
        const Exits old = read(host.lid);
        trees_.add_load(old, -1);
        const Exits grown = trees_.grow(host.home, {}, old, running(host));
        const bool is_better = trees_.cost(grown) * least_gain <= trees_.cost(old);
        trees_.add_load(is_better ? grown : old, 1);
        if (is_better) {
          trees_.release(old);
          write(host, grown);
        } else {
          trees_.discard();
        }
      }
    }
  }

  bool may_need_pause() const { return trees_.may_need_pause(); }

  /// The other LIDs of a switch follow one of its hosts where they can, which adds no wait.
  Routes finish() && {
    for (const Destination& each : graph_.destinations()) {
      if (each.is_host) continue;
      const std::span<const Destination> near = graph_.destinations(each.home);
      const auto host = std::ranges::find_if(near, &Destination::is_host);
      complete(each, read(host == near.end() ? each.lid : host->lid), {});
    }
    for (LinkIndex link = 0; link < graph_.link_count(); ++link) {
      routes_.load[graph_.link(link).port_index] = trees_.load(link);
    }
    return std::move(routes_);
  }

 private:
  struct Host : Destination {
    std::size_t turn;  // the switches take turns, so that the first do not use up the choices
    Lid sibling;       // the host before it on its switch, if any
    bool shares_tree;  // with that one
  };

  Exits read(Lid lid) const { return read_exits(graph_, routes_.tables, lid); }

  /// The routes in the switches that arrive. Empty for fresh routes.
  Exits running(const Destination& to) const {
    if (running_ == nullptr) return {};
    Exits arriving(graph_.size(), kNone);
    if (running_->output_port(graph_.switch_index(to.home), to.lid) != to.port) return arriving;
    const Exits exits = read_exits(graph_, *running_, to.lid);
    for (const Vertex vertex : from_ends_outwards(graph_, exits)) {
      if (exits[vertex] == kNone) continue;
      const Vertex far = graph_.link(exits[vertex]).far;
      if (far == to.home || arriving[far] != kNone) arriving[vertex] = exits[vertex];
    }
    return arriving;
  }

  void write(const Destination& to, const Exits& exits) {
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      routes_.tables.mutable_row(graph_.switch_index(vertex))[to.lid.value] =
          exits[vertex] == kNone ? fabric::kNoRoute : graph_.link(exits[vertex]).port;
    }
    routes_.tables.mutable_row(graph_.switch_index(to.home))[to.lid.value] = to.port;
  }

  /// Gives a route to the switches that lack one, by `model` where that fits.
  void complete(const Destination& to, Exits model, const Exits& fallback) {
    const Exits kept = read(to.lid);
    if (std::ranges::count(kept, kNone) == 1 && graph_.size() > 1) return;
    model.resize(graph_.size(), kNone);
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      if (kept[vertex] != kNone) model[vertex] = kept[vertex];
    }
    if (to.is_host) trees_.add_load(kept, -1);
    const Exits whole = trees_.grow(to.home, model, fallback, to.is_host ? running(to) : Exits());
    trees_.release(kept);
    if (to.is_host) trees_.add_load(whole, 1);
    write(to, whole);
  }

  const SwitchGraph& graph_;
  Backbone backbone_;
  LaneTrees trees_;
  Routes routes_;
  const ForwardingTables* running_ = nullptr;
  std::vector<Host> hosts_;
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

Routes on_lanes_if_better(const Topology& topology, const fabric::LaneMap& lanes,
                          Routes on_one_lane) {
  if (lanes.lanes_used() == 1) return on_one_lane;
  const SwitchGraph graph(topology);
  if (!forbids_shortest_routes(graph, on_one_lane)) return on_one_lane;
  // When each host sends to one other, a link has this many flows.
  const double flows = std::accumulate(on_one_lane.load.begin(), on_one_lane.load.end(), 0.0) /
                       graph.host_count() / graph.link_count();
  LaneRouter router(topology, graph, lanes, std::nullopt,
                    static_cast<std::size_t>(std::max(1.0, flows * kShareOfOneTree)));
  if (!router.complete_hosts()) return on_one_lane;
  router.refine(kLaneRefinements, 1);
  Routes routes = std::move(router).finish();
  if (crowding(graph, routes) > crowding(graph, on_one_lane) * (1 - kLeastGainFromLanes)) {
    return on_one_lane;
  }
  return routes;
}

std::optional<Routes> mend_and_balance(const Topology& previous, const Topology& topology,
                                       const ForwardingTables& tables, const fabric::LaneMap& lanes,
                                       bool rebalance) {
  if (lanes.lanes_used() == 1) return std::nullopt;
  const SwitchGraph graph(topology);
  const ScheduleHints hints{.multicast_trunks = lasting_backbone(previous, topology)};
  std::optional<Routes> best;
  std::size_t fewest_pauses = SIZE_MAX;
  // If routes that give way to a new backbone cannot move without a pause, others may be able to.
  std::vector<Lid> spared;
  for (std::size_t attempt = 0; attempt < kMostRepairAttempts; ++attempt) {
    LaneRouter router(topology, graph, lanes, links_at(topology, graph, hints.multicast_trunks));
    router.keep(tables, spared);
    if (!router.complete_hosts()) break;
    if (rebalance) router.refine(1, kGainWorthAMove);
    if (!router.may_need_pause()) return std::move(router).finish();
    Routes routes = std::move(router).finish();
    const WriteSchedule schedule = schedule_writes(topology, tables, routes, hints);
    if (schedule.paused_entries < fewest_pauses) best = std::move(routes);
    fewest_pauses = std::min(fewest_pauses, schedule.paused_entries);
    const auto is_spared = [&](Lid lid) { return std::ranges::count(spared, lid) != 0; };
    if (std::ranges::all_of(schedule.paused_lids, is_spared)) break;
    spared.insert(spared.begin(), schedule.paused_lids.begin(), schedule.paused_lids.end());
  }
  return best;
}

}  // namespace

Routes route(const Topology& topology, const fabric::LaneMap& lanes) {
  return on_lanes_if_better(topology, lanes, route(topology));
}

Repair reroute(const Topology& previous, const Routes& routes, const Topology& topology,
               const fabric::LaneMap& lanes) {
  if (routes.lanes.empty()) {
    Repair repair = reroute(previous, routes, topology);
    if (topology.switches().size() > previous.switches().size() && repair.routes.follows_order) {
      repair.routes = on_lanes_if_better(topology, lanes, std::move(repair.routes));
    }
    return repair;
  }
  const bool rebalance = !gained_trunks(previous, topology).empty();
  auto mended = mend_and_balance(previous, topology,
                                 carry_over(previous, routes.tables, topology, topology.top_lid()),
                                 lanes, rebalance);
  if (!mended) return {route(topology), true, true};
  return {std::move(*mended), false, rebalance};
}

std::optional<Routes> mend_on_lanes(const Topology& topology, const ForwardingTables& tables,
                                    const fabric::LaneMap& lanes) {
  return mend_and_balance(topology, topology, tables, lanes, false);
}

}  // namespace weft::routing
