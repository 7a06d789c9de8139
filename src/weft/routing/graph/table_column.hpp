#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"

namespace weft::routing {

/// The entries of all switches for one LID, and which of them start a sound route: one that
/// arrives, and does not go up after it has gone down.
class TableColumn {
 public:
  enum class Route : std::uint8_t { unsound, up, down };

  struct Entry {
    LinkIndex link = kNone;
    Vertex far = kNone;
    Route route = Route::unsound;  // the home's is `down`
  };

  /// `hosts` is by Vertex: how many send from there.
  TableColumn(const SwitchGraph& graph, const SwitchOrder& order,
              std::span<const std::uint32_t> hosts);

  void read(const ForwardingTables& tables, const Destination& destination) {
    read(tables, {&destination, 1});
  }
  /// For one LID that several switches deliver.
  void read(const ForwardingTables& tables, std::span<const Destination> homes);

  const Entry& entry(Vertex vertex) const { return entries_[vertex]; }

  /// The switches with a sound route, each after the next on its route. The home is left out.
  std::span<const Vertex> sound() const { return sound_; }

  /// Whether every switch that is cabled to the home has a sound route, and no other has an entry.
  bool complete() const { return complete_; }

  bool cabled_to_home(Vertex vertex) const { return root_[vertex] == root_[home_]; }

  /// By Vertex, the hosts whose sound route leaves by that switch's entry.
  std::span<const std::uint32_t> flows();

  /// `load` is by PortIndex, and `times` is 1 or -1.
  void add_load(std::span<std::uint32_t> load, int times);

 private:
  const SwitchGraph& graph_;
  const SwitchOrder& order_;
  std::vector<Vertex> root_;  // the first switch of its part of the fabric
  std::vector<std::uint32_t> hosts_;
  Vertex home_ = kNone;
  bool complete_ = false;
  std::vector<Entry> entries_;
  std::vector<Vertex> sound_;
  std::vector<Vertex> climbers_;
  std::vector<std::uint32_t> flows_;
};

}  // namespace weft::routing
