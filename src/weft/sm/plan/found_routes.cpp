#include "weft/sm/plan/found_routes.hpp"

#include <algorithm>
#include <numeric>

#include "weft/routing/repair/repair.hpp"
#include "weft/sm/plan/islands.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::sm {
namespace {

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

PortRef end_of_route(const discover::Snapshot& snapshot, const TableState& tables, NodeIndex from,
                     Lid lid) {
  const Topology& topology = snapshot.topology;
  for (std::size_t hops = 0; hops <= topology.switches().size(); ++hops) {
    const PortRef out{from, tables.of(topology.node(from).guid).output_port(lid)};
    if (out.number > topology.node(from).port_count) break;
    const PortRef far = topology.port(out).peer;
    if (!far || !topology.node(far.node).is_switch() || !snapshot.inventory.port(out).is_active())
      return out;
    from = far.node;
  }
  return {};
}

std::optional<FoundRoutes> find_working_routes(const Topology& planned, const Inventory& inventory,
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
  const auto judge = [&](const auto& port, PortRef exit) {
    std::vector<std::size_t> lids(std::size_t{1} << port.lmc);
    std::iota(lids.begin(), lids.end(), port.lid.value);
    const bool is_sound = std::ranges::all_of(
        lids, [&](std::size_t lid) { return follower.all_arrive(sources, Lid(lid), exit); });
    std::ranges::copy(lids, std::back_inserter(is_sound ? sound_lids : broken_lids));
    return is_sound;
  };
  for (const PortRef endport : running.endports()) {
    if (!judge(running.port(endport), running.attachment(endport))) working.port(endport).lid = {};
  }
  if (sound_lids.empty()) return std::nullopt;
  working.forget_absent_hosts();
  for (const fabric::Endpoint& host : planned.absent_hosts()) {
    if (judge(host, host.socket)) working.add_absent_host(host);
  }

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
