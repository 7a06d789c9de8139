#include "weft/verify/around_frozen.hpp"

#include <algorithm>

#include "weft/verify/switch_graph.hpp"
#include "weft/verify/turns.hpp"

namespace weft::verify {
namespace {

/// With no loop anywhere, a packet arrives if each switch that is not frozen hands it on to
/// another such switch, if need be through frozen ones.
bool hands_on(const SwitchGraph& graph, const ForwardingTables& tables,
              const std::vector<bool>& is_frozen, SwitchIndex at, Lid lid) {
  do {
    at = graph.far_switch(graph.channel(at, tables.output_port(at, lid)));
  } while (at != fabric::kNone && is_frozen[at]);
  return at != fabric::kNone;
}

}  // namespace

bool is_safe_around_frozen(const Topology& topology, const ForwardingTables& tables,
                           const std::vector<bool>& is_frozen) {
  const SwitchGraph graph(topology, Lid());
  Turns turns(graph);
  turns.add_entries(tables);
  if (!turns.find_cycle().empty()) return false;

  for (SwitchIndex from = 0; from < graph.switch_count(); ++from) {
    if (is_frozen[from]) continue;
    for (const Destination& to : graph.destinations()) {
      if (is_frozen[to.home] || graph.island_of(to.home) != graph.island_of(from)) continue;
      for (std::size_t offset = 0; offset < to.lid_count; ++offset) {
        const Lid lid(to.lid.value + offset);
        const bool is_sound = from == to.home ? tables.output_port(from, lid) == to.port
                                              : hands_on(graph, tables, is_frozen, from, lid);
        if (!is_sound) return false;
      }
    }
  }
  return true;
}

}  // namespace weft::verify
