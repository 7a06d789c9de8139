#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/routing/graph/switch_graph.hpp"
#include "weft/routing/order/switch_order.hpp"

namespace weft::routing {

inline constexpr std::uint32_t kWindowSize = 8;

/// Up to 8 links of one switch that all go up, or all down, to switches with consecutive numbers.
/// Their costs and the costs onward are then two vectors in memory, with no need to gather.
struct Window {
  std::uint32_t first_slot;    // in LinkCosts
  std::uint32_t first_onward;  // in an array indexed by onward_index()
};

/// A switch has two costs onward: for a route that enters it going up, and going down.
inline std::uint32_t onward_index(const SwitchGraph& graph, Vertex vertex, bool down) {
  return vertex + (down ? graph.size() : 0);
}

/// A cost with the link's place among its switch's links in the lowest byte. Choices compare as
/// their costs do, and the earlier link wins a tie.
using Choice = std::int32_t;

/// The windows that one switch chooses from.
struct Options {
  std::uint32_t first_window;
  std::uint16_t down_windows;
  std::uint16_t up_windows;  // these follow
};

struct Cheapest {
  Choice down;
  Choice any;
};

/// The load on every link, laid out so that the cheapest of many is quick to find.
class LinkCosts {
 public:
  /// `by_port` is as in Routes::load.
  LinkCosts(const SwitchGraph& graph, const SwitchOrder& order,
            std::span<const std::uint32_t> by_port);

  const Window& window_of(LinkIndex link) const { return windows_[slot_[link] / kWindowSize]; }

  Vertex far(LinkIndex link) const { return links_[link].far; }
  float cost(LinkIndex link) const { return costs_[links_[link].slot]; }
  void add_load(LinkIndex link, std::uint32_t routes) {
    LoadedLink& loaded = links_[link];
    loaded.load += routes;
    costs_[loaded.slot] = link_cost(loaded.slowness, loaded.load, host_count_);
  }
  void take_load(LinkIndex link, std::uint32_t routes) { add_load(link, -routes); }
  void write_loads(const SwitchGraph& graph, std::span<std::uint32_t> by_port) const;

  /// For each switch, the link with the least sum of its own cost and the cost onward.
  /// `onward` is padded by one window, and infinite where a route may not go.
  void find_cheapest(std::span<const Options> switches, const Window* windows, const float* onward,
                     Cheapest* results) const;

 private:
  /// All that the inner loops need of a link, within one cache line.
  struct LoadedLink {
    Vertex far;
    std::uint32_t slot;
    std::uint32_t load;
    float slowness;
  };

  void add_windows(const SwitchGraph& graph, const SwitchOrder& order, Vertex vertex);

  std::uint32_t host_count_;
  std::vector<Window> windows_;
  std::vector<std::uint32_t> slot_;  // as in links_, for threads that must not read the loads
  std::vector<LoadedLink> links_;
  std::vector<float> costs_;          // by slot; infinite where there is no link
  std::vector<std::uint8_t> places_;  // by slot
};

/// Lets tests and benchmarks turn off the instructions that only some processors have.
/// Results never depend on it.
void allow_wide_vectors(bool allowed);

}  // namespace weft::routing
