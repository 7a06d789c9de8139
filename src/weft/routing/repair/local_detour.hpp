#pragma once

#include <cstdint>
#include <utility>

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// The only entry for some LID that leads into a lost cable.
struct DeadEnd {
  Vertex at = kNone;
  Vertex led_to = kNone;
};

/// Mends routes at the place where they broke, reading just the entries around it. Most of what a
/// lost cable breaks is mended so, and the cost then follows the damage and not the fabric's size.
class LocalDetour {
 public:
  LocalDetour(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes)
      : graph_(graph), order_(order), routes_(routes) {}

  /// The load of the LID's routes must be on the links as before the loss. Changes the one entry
  /// and moves its load, or returns false and changes nothing.
  bool mend(const Destination& destination, DeadEnd dead_end);

 private:
  LinkIndex link_from(Vertex vertex, Lid lid) const;
  std::uint32_t hosts_through(Vertex vertex, bool goes_up, Lid lid) const;
  /// The link that begins the shortest, and then the cheapest, sound route; and its hops. Or kNone.
  std::pair<LinkIndex, std::uint32_t> best_exit(Vertex from, bool must_go_down,
                                                const Destination& to) const;
  void add_load_from(Vertex vertex, Lid lid, std::uint32_t routes);

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  Routes& routes_;
};

}  // namespace weft::routing
