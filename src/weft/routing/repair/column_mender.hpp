#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "weft/routing/graph/table_column.hpp"
#include "weft/routing/router.hpp"

namespace weft::routing {

/// Gives new routes to one LID to the switches that lack a sound one.
class ColumnMender {
 public:
  /// The entries of the switches that are frozen, by SwitchIndex, stay as they are. Some switches
  /// may then be left without a route.
  ColumnMender(const SwitchGraph& graph, const SwitchOrder& order, Routes& routes,
               std::vector<bool> is_frozen = {});

  /// The load of the LID's routes must be off the links, and is added.
  void mend(const Destination& destination) { mend({&destination, 1}); }
  /// For one LID that several switches deliver.
  void mend(std::span<const Destination> homes);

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
  bool is_frozen(Vertex vertex) const {
    return !is_frozen_.empty() && is_frozen_[graph_.switch_index(vertex)];
  }
  void price_sound_routes(std::span<const Destination> homes);
  bool find_ways(bool sound_entries_may_yield);
  void write(const Destination& destination);

  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  Routes& routes_;
  std::vector<bool> is_frozen_;
  TableColumn column_;
  std::vector<Ways> ways_;
  std::vector<Vertex> open_;  // whose entries may change, first to last
  std::vector<std::uint8_t> bound_down_;
};

}  // namespace weft::routing
