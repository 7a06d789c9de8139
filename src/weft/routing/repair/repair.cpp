#include "weft/routing/repair/repair.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <optional>

#include "weft/base/parallel.hpp"
#include "weft/routing/order/next_order.hpp"
#include "weft/routing/repair/column_mender.hpp"
#include "weft/routing/repair/lost_trunks.hpp"
#include "weft/routing/unicast/fat_tree.hpp"
#include "weft/routing/unicast/host_routes.hpp"
#include "weft/routing/unicast/switch_routes.hpp"

namespace weft::routing {
namespace {

std::size_t count_parts(const SwitchGraph& graph, const SwitchOrder& order) {
  return std::ranges::count_if(order.sequence(),
                               [&](Vertex vertex) { return ways_up(graph, order, vertex) == 0; });
}

/// A fat tree that is whole again gets back its regular routes, unless it has had quite other ones.
bool restore_fat_tree(const SwitchGraph& graph, const FatTree& tree, Routes& routes) {
  constexpr std::size_t kMostMovedOneIn = 4;

  Routes regular = routes;
  std::ranges::fill(regular.load, 0);
  tree.route_hosts(graph.destinations(), regular);
  std::size_t moved = 0;
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    // Most rows are equal, and comparing is far quicker than counting.
    if (regular.tables.row(index) == routes.tables.row(index)) continue;
    const std::vector<PortNumber> row = routes.tables.row(index).to_vector();
    moved +=
        std::transform_reduce(row.begin(), row.end(), regular.tables.row(index).to_vector().begin(),
                              std::size_t{0}, std::plus(), std::not_equal_to());
  }
  if (moved * kMostMovedOneIn > graph.size() * graph.destinations().size()) return false;
  routes = std::move(regular);
  return true;
}

/// One repair. "Old" is the previous fabric throughout.
class Rerouter {
 public:
  Rerouter(const Topology& previous, const SwitchGraph& old_graph, const Routes& old_routes,
           const Topology& topology, const SwitchGraph& graph, Repair& result)
      : previous_(previous),
        old_graph_(old_graph),
        old_routes_(old_routes),
        old_order_(vertices_of(old_graph, old_routes.order)),
        topology_(topology),
        graph_(graph),
        result_(result),
        routes_(result.routes),
        suspect_(kLastUnicastLid.value + 1) {}

  void run() {
    match_cables();
    match_destinations();
    const std::vector<Vertex> settled = vertices_of(graph_, old_routes_.order);
    const bool grew = result_.rebalanced || settled.size() < graph_.size();
    SwitchOrder order = grew ? order_after_growth(graph_, settled)
                             : order_after_loss(topology_, graph_, routes_.tables, settled);
    routes_.order = order.guids(graph_);
    const auto tree = grew || has_arrivals_ ? FatTree::recognise(topology_, graph_) : std::nullopt;
    const bool allows_tree = tree && (tree->is_allowed_by(routes_.order) || grew);
    if (allows_tree && !tree->is_allowed_by(routes_.order)) {
      routes_.order = tree->order();
      order = SwitchOrder(vertices_of(graph_, routes_.order));
    }
    routes_.load.assign(topology_.port_count(), 0);
    suspect_lost_and_reversed_links(order);
    if (!old_routes_.follows_order) {
      routes_.follows_order = grew || has_arrivals_ || std::ranges::count(suspect_, true) > 0;
      if (!routes_.follows_order) return;
      result_.order_changed = result_.rebalanced = true;
    }
    // New switches, and parts that were cut off, lack entries for any LID.
    if (!old_routes_.follows_order || settled.size() < graph_.size() ||
        (grew && count_parts(old_graph_, old_order_) > 1)) {
      suspect_.assign(suspect_.size(), true);
    } else {
      carry_load_over();
    }
    mend(order, allows_tree ? &*tree : nullptr);
    if (!result_.rebalanced) return;
    route_switches(graph_, order, routes_.tables);
    if (!allows_tree || !restore_fat_tree(graph_, *tree, routes_))
      rebalance_hosts(graph_, order, routes_);
  }

 private:
  void match_cables() {
    for (Vertex old = 0; old < old_graph_.size(); ++old) {
      new_vertex_.push_back(graph_.find(old_graph_.guid(old)));
      hosts_now_.push_back(new_vertex_.back() == kNone ? 0 : graph_.hosts(new_vertex_.back()));
    }
    std::size_t unchanged = 0;
    for (Vertex old = 0; old < old_graph_.size(); ++old) {
      const Vertex vertex = new_vertex_[old];
      for (const Link& was : old_graph_.links(old)) {
        LinkIndex link = vertex == kNone ? kNone : graph_.link_at(vertex, was.port);
        if (link != kNone && graph_.link(link).far != new_vertex_[was.far]) link = kNone;
        new_link_.push_back(link);
        if (link == kNone) continue;
        const PortRef before{old_graph_.node(old), was.port};
        const PortRef after{graph_.node(vertex), was.port};
        if (previous_.port(before).rate == topology_.port(after).rate) ++unchanged;
      }
    }
    result_.rebalanced = unchanged < graph_.link_count();
  }

  /// A LID that moved has left one place and arrived at another.
  void match_destinations() {
    stayed_.resize(kLastUnicastLid.value + 1);
    for (const Destination& now : graph_.destinations()) {
      const Destination* old = old_graph_.destination(now.lid);
      stayed_[now.lid.value] = old != nullptr && new_vertex_[old->home] == now.home &&
                               old->port == now.port && old->is_host == now.is_host;
      has_arrivals_ = has_arrivals_ || !stayed_[now.lid.value];
    }
    std::vector<std::size_t> vacated;
    for (std::size_t lid = 0; lid < stayed_.size() && Lid(lid) <= routes_.tables.top_lid(); ++lid) {
      if (!stayed_[lid] && old_graph_.destination(Lid(lid)) != nullptr) vacated.push_back(lid);
    }
    for (SwitchIndex index = 0; index < graph_.size(); ++index) {
      for (const std::size_t lid : vacated)
        routes_.tables.set_output_port(index, Lid(lid), fabric::kNoRoute);
    }
  }

  void suspect_lost_and_reversed_links(const SwitchOrder& order) {
    for (Vertex old = 0; old < old_graph_.size(); ++old) {
      if (new_vertex_[old] == kNone) continue;
      std::array<bool, 256> ports{};
      bool any = false;
      for (const LinkIndex link : old_graph_.link_indices(old)) {
        const Link& was = old_graph_.link(link);
        const bool lost = new_link_[link] == kNone;
        any |= ports[was.port] = lost || forbids_new_turns(order, old, was.far);
      }
      if (!any) continue;
      const fabric::TableRow& row = old_routes_.tables.row(old_graph_.switch_index(old));
      for (std::size_t lid = 0; lid < std::min(row.size(), suspect_.size()); ++lid) {
        if (ports[row[lid]] && stayed_[lid]) suspect_[lid] = true;
      }
    }
  }

  /// Notes a reversed cable. That forbids a turn only if its lower end has another way up.
  bool forbids_new_turns(const SwitchOrder& order, Vertex old_from, Vertex old_to) {
    const Vertex from = new_vertex_[old_from];
    const Vertex to = new_vertex_[old_to];
    if (old_order_.goes_down(old_from, old_to) == order.goes_down(from, to)) return false;
    result_.order_changed = true;
    return ways_up(graph_, order, order.goes_down(from, to) ? to : from) > 1;
  }

  /// The load that the old routes would cause with the hosts that there are now, less that of the
  /// routes to the LIDs that have left or are suspect.
  void carry_load_over() {
    std::vector<std::uint32_t> load = old_routes_.load;
    for (Vertex source = 0; source < old_graph_.size(); ++source) {
      const std::uint32_t more = hosts_now_[source] - old_graph_.hosts(source);
      if (more == 0) continue;
      for (const Destination& old : old_graph_.destinations()) {
        if (old.is_host) add_along_old_route(source, old.lid, more, load);
      }
    }
    TableColumn column(old_graph_, old_order_, hosts_now_);
    for (const Destination& old : old_graph_.destinations()) {
      if (!old.is_host || (stayed_[old.lid.value] && !suspect_[old.lid.value])) continue;
      column.read(old_routes_.tables, old);
      column.add_load(load, -1);
    }
    for (LinkIndex link = 0; link < old_graph_.link_count(); ++link) {
      if (new_link_[link] == kNone) continue;
      routes_.load[graph_.link(new_link_[link]).port_index] +=
          load[old_graph_.link(link).port_index];
    }
  }

  /// `routes` wraps round to take load off.
  void add_along_old_route(Vertex vertex, Lid lid, std::uint32_t routes,
                           std::vector<std::uint32_t>& load) const {
    while (true) {
      const LinkIndex link = old_graph_.link_for(old_routes_.tables, vertex, lid);
      if (link == kNone) return;
      load[old_graph_.link(link).port_index] += routes;
      vertex = old_graph_.link(link).far;
    }
  }

  void mend(const SwitchOrder& order, const FatTree* tree) {
    ColumnMender mender(graph_, order, routes_);
    std::vector<Destination> unrouted;
    for (const Destination& each : graph_.destinations()) {
      const bool stayed = stayed_[each.lid.value];
      const bool has_entries =
          routes_.tables.output_port(graph_.switch_index(each.home), each.lid) == each.port;
      if (!stayed && each.is_host && !has_entries) {
        unrouted.push_back(each);
      } else if (!stayed || suspect_[each.lid.value]) {
        mender.mend(each);
      }
    }
    if (unrouted.empty()) return;
    if (tree != nullptr) return tree->route_hosts(unrouted, routes_);
    route_hosts(graph_, order, unrouted, routes_);
  }

  const Topology& previous_;
  const SwitchGraph& old_graph_;
  const Routes& old_routes_;
  const SwitchOrder old_order_;
  const Topology& topology_;
  const SwitchGraph& graph_;
  Repair& result_;
  Routes& routes_;
  std::vector<Vertex> new_vertex_;        // by old Vertex; kNone if lost
  std::vector<std::uint32_t> hosts_now_;  // by old Vertex
  std::vector<LinkIndex> new_link_;       // by old LinkIndex; kNone if lost
  std::vector<bool> stayed_;              // by LID
  std::vector<bool> suspect_;             // by LID: some route to it may be unsound

  bool has_arrivals_ = false;
};

}  // namespace

ForwardingTables carry_over(const Topology& previous, const ForwardingTables& tables,
                            const Topology& topology, Lid top_lid) {
  std::vector<fabric::TableRow> rows(topology.switches().size());
  const std::size_t lids = std::min(top_lid, tables.top_lid()).value + std::size_t{1};
  for (SwitchIndex index = 0; index < rows.size(); ++index) {
    const auto was = previous.find(topology.node(topology.switches()[index]).guid);
    if (!was || !previous.node(*was).is_switch()) continue;
    const fabric::TableRow& row = tables.row(previous.node(*was).switch_index);
    rows[index] = top_lid == tables.top_lid() ? row : fabric::TableRow(lids, row.to_vector());
  }
  return {std::move(rows), top_lid};
}

Repair reroute(const Topology& previous, const Routes& routes, const Topology& topology) {
  if (LastingGraph fresh; auto mended = mend_lost_trunks(previous, routes, topology, fresh)) {
    const bool order_changed = mended->order != routes.order;
    return {std::move(*mended), order_changed};
  }
  Repair result;
  std::optional<SwitchGraph> old_graph;
  std::optional<SwitchGraph> graph;
  parallel_for(3, [&](std::size_t job, std::size_t /*worker*/) {
    if (job == 0) {
      result.routes.tables = carry_over(previous, routes.tables, topology, topology.top_lid());
    }
    if (job == 1) old_graph.emplace(previous);
    if (job == 2) graph.emplace(topology);
  });
  Rerouter(previous, *old_graph, routes, topology, *graph, result).run();
  return result;
}

}  // namespace weft::routing
