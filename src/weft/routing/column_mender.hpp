#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "weft/routing/router.hpp"
#include "weft/routing/table_column.hpp"

namespace weft::routing {

/// Gives new routes to one LID to the switches that lack a sound one.
class ColumnMender {
 public:
  ColumnMender(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes);

  /// The load of the LID's routes must be off the links, and is added.
  void mend(const Destination& destination);

 private:
  /// The best route from one switch.
  struct Way {
    std::uint64_t detour = UINT64_MAX;  // hops, and far more for each sound entry that must yield
    float cost = 0;
    LinkIndex link = kNone;

    bool exists() const { return detour != UINT64_MAX; }
  };
  struct Ways {
    Way down;
    Way any;
  };

  Way extend(LinkIndex link, const Way& onward) const;
  Way best_way(Vertex vertex, bool down, Way best) const;
  void price_sound_routes(Vertex home);
  bool find_ways(bool sound_entries_may_yield);
  void write(const Destination& destination);

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  Routes& routes_;
  TableColumn column_;
  std::vector<Ways> ways_;
  std::vector<Vertex> open_;  // whose entries may change, first to last
  std::vector<std::uint8_t> bound_down_;
};

}  // namespace weft::routing
