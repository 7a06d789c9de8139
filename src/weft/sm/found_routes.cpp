#include "weft/sm/found_routes.hpp"

#include <algorithm>

#include "weft/routing/repair.hpp"
#include "weft/sm/usable_cabling.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::sm {
namespace {

using fabric::ForwardingTables;
using fabric::NodeIndex;
using fabric::PortRef;
using fabric::SwitchIndex;
using fabric::Topology;

Topology running_links(const Topology& planned, const fabric::Inventory& inventory) {
  fabric::TopologyBuilder builder(planned);
  for (NodeIndex node = 0; node < planned.nodes().size(); ++node) {
    for (PortNumber number = 1; number <= planned.node(node).port_count; ++number) {
      if (!inventory.port({node, number}).is_active()) builder.disconnect({node, number});
    }
  }
  return std::move(builder).build();
}

/// Follows the routes to one LID, each switch once.
class RouteFollower {
 public:
  RouteFollower(const Topology& topology, const ForwardingTables& tables)
      : topology_(topology), tables_(tables), walk_of_(tables.switch_count()) {}

  bool all_arrive(const std::vector<SwitchIndex>& sources, Lid lid, PortRef exit) {
    const std::uint64_t first_walk = walk_ + 1;
    for (SwitchIndex at : sources) {
      // Earlier walks to this LID have all arrived, so meeting one is as good as arriving.
      for (++walk_; walk_of_[at] < first_walk || walk_of_[at] == walk_;) {
        if (std::exchange(walk_of_[at], walk_) == walk_) return false;
        const PortRef out{topology_.switches()[at], tables_.output_port(at, lid)};
        if (out == exit) break;
        if (out.number > topology_.node(out.node).port_count || !topology_.port(out).peer)
          return false;
        at = topology_.node(topology_.port(out).peer.node).switch_index;
        if (at == fabric::kNone) return false;
      }
    }
    return true;
  }

 private:
  const Topology& topology_;
  const ForwardingTables& tables_;
  std::vector<std::uint64_t> walk_of_;  // the last to pass each switch
  std::uint64_t walk_ = 0;
};

}  // namespace

std::optional<FoundRoutes> find_working_routes(const Topology& planned,
                                               const fabric::Inventory& inventory,
                                               const TableState& tables) {
  const Topology running = running_links(planned, inventory);
  const std::vector<bool> joined = nodes_joined_to(running, inventory.local);
  std::vector<SwitchIndex> sources;
  for (const NodeIndex node : running.switches()) {
    if (joined[node] && !inventory.is_idle(node))
      sources.push_back(running.node(node).switch_index);
  }
  if (sources.empty()) return std::nullopt;

  const ForwardingTables present = tables.arranged_for(planned);
  RouteFollower follower(running, present);
  fabric::TopologyBuilder working(running);
  std::vector<std::size_t> sound_lids;
  std::vector<std::size_t> broken_lids;
  for (const PortRef endport : running.endports()) {
    const fabric::Port& port = running.port(endport);
    const std::size_t known = sound_lids.size();
    for (std::size_t lid = port.lid.value; lid < port.lid.value + (1U << port.lmc); ++lid) {
      if (follower.all_arrive(sources, Lid(lid), running.attachment(endport)))
        sound_lids.push_back(lid);
    }
    if (sound_lids.size() - known == 1U << port.lmc) continue;
    sound_lids.resize(known);
    for (unsigned offset = 0; offset < 1U << port.lmc; ++offset)
      broken_lids.push_back(port.lid.value + offset);
    working.port(endport).lid = {};
  }
  if (sound_lids.empty()) return std::nullopt;

  Topology topology = std::move(working).build();
  const auto copy_into = [&](ForwardingTables& to, const std::vector<std::size_t>& lids) {
    for (const SwitchIndex index : sources) {
      for (const std::size_t lid : lids) to.mutable_row(index)[lid] = present.row(index)[lid];
    }
  };
  ForwardingTables kept(present.switch_count(), present.top_lid());
  copy_into(kept, sound_lids);
  if (verify::verify_routes(topology, kept).any_credit_loop) return std::nullopt;
  routing::Routes routes = routing::adopt(topology, std::move(kept));
  copy_into(routes.tables, broken_lids);
  return FoundRoutes{std::move(topology), std::move(routes)};
}

}  // namespace weft::sm
