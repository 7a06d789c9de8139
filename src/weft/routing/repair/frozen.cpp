#include "weft/routing/repair/frozen.hpp"

#include <algorithm>

#include "weft/routing/repair/column_mender.hpp"

namespace weft::routing {
namespace {

/// Whether a frozen entry goes down to a switch whose entry goes up.
bool has_forbidden_turn(const SwitchGraph& graph, const SwitchOrder& order,
                        const ForwardingTables& tables, Vertex frozen) {
  const auto next = [&](Vertex from, Lid lid) {
    const LinkIndex link = graph.link_at(from, tables.output_port(graph.switch_index(from), lid));
    return link == kNone ? kNone : graph.link(link).far;
  };
  for (std::size_t lid = 1; lid <= tables.top_lid().value; ++lid) {
    const Vertex through = next(frozen, Lid(lid));
    if (through == kNone || !order.goes_down(frozen, through)) continue;
    const Vertex beyond = next(through, Lid(lid));
    if (beyond != kNone && order.goes_down(beyond, through)) return true;
  }
  return false;
}

class Fitter {
 public:
  Fitter(const Topology& topology, const Routes& ideal, const Frozen& frozen)
      : topology_(topology),
        ideal_(ideal),
        frozen_(frozen),
        graph_(topology),
        order_(vertices_of(graph_, ideal.order)),
        routes_(overlay_frozen(ideal, frozen)),
        column_(graph_, order_, graph_.hosts()),
        mender_(graph_, order_, routes_, frozen.is_frozen) {
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      if (frozen.is_frozen[graph_.switch_index(vertex)]) frozen_vertices_.push_back(vertex);
    }
  }

  FittedRoutes run() && {
    for (const Destination& each : graph_.destinations()) fit(each);
    for (const HiddenLid& each : frozen_.hidden) fit(each);
    const bool keeps_order = std::ranges::none_of(frozen_vertices_, [&](Vertex vertex) {
      return has_forbidden_turn(graph_, order_, routes_.tables, vertex);
    });
    return {std::move(routes_), keeps_order};
  }

 private:
  PortNumber entry(const Routes& routes, Vertex vertex, Lid lid) const {
    return routes.tables.output_port(graph_.switch_index(vertex), lid);
  }

  void fit(const Destination& to) {
    const auto is_as_wanted = [&](Vertex vertex) {
      return entry(routes_, vertex, to.lid) == entry(ideal_, vertex, to.lid);
    };
    if (std::ranges::all_of(frozen_vertices_, is_as_wanted)) return;
    column_.read(ideal_.tables, to);
    if (to.is_host) column_.add_load(routes_.load, -1);
    if (is_as_wanted(to.home)) return mender_.mend(to);
    clear_unless(to.lid, [](Vertex) { return false; });
  }

  void fit(const HiddenLid& to) {
    std::vector<Destination> homes;
    homes.reserve(to.exits.size());
    for (const PortRef exit : to.exits) {
      homes.push_back({to.lid, graph_.find(topology_.node(exit.node).guid), exit.number, 0, true});
    }
    if (to.can_mend) return mender_.mend(homes);
    column_.read(routes_.tables, homes);
    clear_unless(to.lid, [&](Vertex vertex) {
      return column_.entry(vertex).route != TableColumn::Route::unsound;
    });
  }

  template <class Stays>
  void clear_unless(Lid lid, Stays stays) {
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      const SwitchIndex index = graph_.switch_index(vertex);
      if (!frozen_.is_frozen[index] && !stays(vertex))
        routes_.tables.set_output_port(index, lid, fabric::kNoRoute);
    }
  }

  const Topology& topology_;
  const Routes& ideal_;
  const Frozen& frozen_;
  SwitchGraph graph_;
  SwitchOrder order_;
  Routes routes_;
  TableColumn column_;
  ColumnMender mender_;
  std::vector<Vertex> frozen_vertices_;
};

/// The switches that answer must each have a way up that does not lead through a frozen one.
std::vector<Guid> order_with_frozen_last(const Topology& topology, const Routes& ideal,
                                         const Frozen& frozen) {
  const auto answers = [&](Guid guid) {
    return !frozen.is_frozen[topology.node(*topology.find(guid)).switch_index];
  };
  fabric::TopologyBuilder builder(topology);
  for (const NodeIndex node : topology.switches()) {
    if (answers(topology.node(node).guid)) continue;
    for (const PortRef end : topology.sockets(node)) builder.disconnect(end);
  }
  const SwitchGraph rest(std::move(builder).build());
  std::vector<Guid> order = connected_order(rest, vertices_of(rest, ideal.order)).guids(rest);
  std::ranges::stable_partition(order, answers);
  return order;
}

}  // namespace

Routes overlay_frozen(const Routes& ideal, const Frozen& frozen) {
  std::vector<fabric::TableRow> rows;
  rows.reserve(ideal.tables.switch_count());
  for (SwitchIndex index = 0; index < ideal.tables.switch_count(); ++index) {
    rows.push_back((frozen.is_frozen[index] ? frozen.present : ideal.tables).row(index));
  }
  Routes routes = ideal;
  routes.tables = ForwardingTables(std::move(rows), frozen.present.top_lid());
  for (const HiddenLid& each : frozen.hidden) {
    for (SwitchIndex index = 0; index < routes.tables.switch_count(); ++index) {
      routes.tables.set_output_port(index, each.lid, frozen.present.output_port(index, each.lid));
    }
  }
  return routes;
}

FittedRoutes fit_to_frozen(const Topology& topology, const Routes& ideal, const Frozen& frozen) {
  return Fitter(topology, ideal, frozen).run();
}

Routes put_frozen_last(const Topology& topology, const Routes& ideal, const Frozen& frozen) {
  const SwitchGraph graph(topology);
  const SwitchOrder order =
      connected_order(graph, vertices_of(graph, order_with_frozen_last(topology, ideal, frozen)));
  Routes routes{.tables = ideal.tables,
                .order = order.guids(graph),
                .load = std::vector<std::uint32_t>(topology.port_count())};
  if (ideal.follows_order && routes.order == ideal.order) return ideal;
  ColumnMender mender(graph, order, routes);
  for (const Destination& each : graph.destinations()) mender.mend(each);
  return routes;
}

}  // namespace weft::routing
