#include "weft/sm/plan/transition.hpp"

#include <algorithm>
#include <bitset>

#include "weft/routing/lanes/backbone.hpp"

namespace weft::sm {
namespace {

/// Whether nobody can say what a switch does with a packet.
bool is_blind_spot(const Plan& plan, const TableState& tables, NodeIndex node) {
  const fabric::Node& device = plan.topology->node(node);
  if (!plan.managed[node] || !plan.is_frozen[device.switch_index]) return !plan.managed[node];
  return !tables.of(device.guid).is_wholly_known() ||
         std::ranges::count(plan.inlets, node, &PortRef::node) != 0;
}

/// A sweep that stopped while it activated a trunk may have left one end Active, whose first packet
/// activates the other. But if the switch there is idle, it gets its new table at once, so no old
/// route may lead into it.
bool carries_packets(const discover::Snapshot& snapshot, PortRef exit) {
  const fabric::PortRecord& near = snapshot.inventory.port(exit);
  if (!snapshot.topology.is_trunk(exit)) return near.is_active();
  const PortRef far = snapshot.topology.port(exit).peer;
  if (snapshot.inventory.port(far).is_active()) return near.info.state() >= wire::PortState::armed;
  return near.is_active() && !snapshot.inventory.is_idle(far.node);
}

std::bitset<256> unsafe_exits(const Plan& plan, const discover::Snapshot& snapshot,
                              const TableState& tables, NodeIndex node) {
  const Topology& planned = *plan.topology;
  std::bitset<256> is_unsafe;
  for (const PortRef exit : planned.sockets(node)) {
    is_unsafe[exit.number] = snapshot.inventory.leads_out_of_sight(exit);
    if (!snapshot.topology.is_trunk(exit)) continue;
    is_unsafe[exit.number] =
        carries_packets(snapshot, exit)
            ? is_blind_spot(plan, tables, snapshot.topology.port(exit).peer.node)
            : planned.is_trunk(exit) || snapshot.inventory.port(exit).is_active();
  }
  return is_unsafe;
}

/// The switch ports by which packets may come in on routes that nobody knows.
std::vector<PortRef> list_unseen_sources(const Plan& plan, const discover::Snapshot& snapshot,
                                         const TableState& tables) {
  std::vector<PortRef> ports = plan.inlets;
  for (const NodeIndex node : snapshot.topology.switches()) {
    if (!is_blind_spot(plan, tables, node)) continue;
    for (const fabric::Port& port : snapshot.topology.ports(node)) {
      if (port.peer && snapshot.topology.node(port.peer.node).is_switch() &&
          snapshot.inventory.port(port.peer).is_active())
        ports.push_back(port.peer);
    }
  }
  return ports;
}

/// Beyond an inlet lies a table that nobody knows. Only the hidden LIDs may go on into it.
void clear_unsafe_exits(const Plan& plan, const discover::Snapshot& snapshot,
                        const TableState& tables, NodeIndex node, ForwardingTables& present,
                        Transition& transition) {
  const std::bitset<256> is_unsafe = unsafe_exits(plan, snapshot, tables, node);
  if (is_unsafe.none()) return;
  const SwitchIndex index = plan.topology->node(node).switch_index;
  for (std::uint32_t block = 0; block < present.block_count(); ++block) {
    bool is_changed = false;
    for (std::size_t lid = block * ForwardingTables::kBlockSize;
         lid < (block + 1) * ForwardingTables::kBlockSize; ++lid) {
      const PortRef exit{node, present.row(index)[lid]};
      if (!is_unsafe[exit.number]) continue;
      const PortNumber wanted = plan.written->tables.output_port(index, Lid(lid));
      const bool is_running = carries_packets(snapshot, exit);
      if (is_running && wanted == exit.number) continue;
      present.set_output_port(index, Lid(lid), fabric::kNoRoute);
      is_changed = true;
      if (!is_running || wanted == fabric::kNoRoute) continue;
      ++transition.diverted_entries;
      transition.diverted_lids.emplace(lid);
    }
    if (!is_changed) continue;
    std::ranges::copy(
        present.block(index, block),
        transition.before_activation.emplace_back(routing::BlockWrite{index, block}).ports.begin());
  }
}

bool holds_routes_on_lanes(const Plan* previous, const Plan& plan, const TableState& tables) {
  const auto was_written = [&](NodeIndex node) {
    const fabric::Node& device = previous->topology->node(node);
    const ForwardingTables& old = previous->written->tables;
    return !plan.topology->find(device.guid) ||
           tables.of(device.guid).holds(old.row(device.switch_index), old.top_lid());
  };
  return previous != nullptr && !previous->routes->lanes.empty() &&
         std::ranges::all_of(previous->topology->switches(), was_written);
}

routing::ScheduleHints lane_hints(const Plan& plan, const TableState& tables,
                                  const Plan* previous) {
  if (plan.routes->lanes.empty()) return {};
  const bool follows = holds_routes_on_lanes(previous, plan, tables);
  // Multicast has been cut back to the new backbone, and was within that of any previous routes.
  // A trunk that the plan does without keeps whatever SL-to-VL tables it has.
  return {.multicast_trunks =
              routing::lasting_backbone(*(follows ? *previous : plan).topology, *plan.topology),
          .knows_lanes = follows || plan.unplanned_links.empty()};
}

}  // namespace

Transition plan_transition(const Plan& plan, const discover::Snapshot& snapshot,
                           const TableState& tables, const Plan* previous, PlanCache* cache) {
  const Topology& planned = *plan.topology;
  const ForwardingTables& wanted = plan.written->tables;
  const auto is_running = [&](NodeIndex node) {
    return plan.managed[node] && !snapshot.inventory.is_idle(node);
  };
  const auto is_frozen = [&](NodeIndex node) -> bool {
    return plan.is_frozen[planned.node(node).switch_index];
  };
  const auto must_move = [&](NodeIndex node) {
    const fabric::Node& device = planned.node(node);
    return is_running(node) && !is_frozen(node) &&
           !tables.of(device.guid).holds(wanted.row(device.switch_index), wanted.top_lid());
  };
  if (plan.lost_trunks ? plan.routes == previous->routes
                       : std::ranges::none_of(planned.switches(), must_move))
    return {};

  const std::vector<PortRef> inlets = list_unseen_sources(plan, snapshot, tables);
  const auto schedule_from = [&](const ForwardingTables& present,
                                 std::span<const Guid> present_order, Transition transition) {
    routing::ScheduleHints hints = lane_hints(plan, tables, previous);
    hints.is_frozen = plan.is_frozen;
    hints.inlets = inlets;
    hints.present_order = present_order;
    if (cache != nullptr) hints.graph = &cache->of_cabling;
    transition.schedule = routing::schedule_writes(*plan.cabling, present, *plan.written, hints);
    transition.pauses_first = present_order.empty() && transition.schedule.starts_with_pause;
    return transition;
  };

  // The switches usually hold just the previous tables, which saves a fourth copy of them.
  const ForwardingTables* old = previous != nullptr ? &previous->written->tables : nullptr;
  const auto holds_old = [&](NodeIndex node) {
    const fabric::Node& device = planned.node(node);
    const fabric::TableRow& row = old->row(device.switch_index);
    if (is_frozen(node)) return row == wanted.row(device.switch_index);
    const std::bitset<256> is_unsafe = unsafe_exits(plan, snapshot, tables, node);
    return is_running(node) && tables.of(device.guid).holds(row, old->top_lid()) &&
           (is_unsafe.none() || std::ranges::none_of(row.to_vector(), [&](PortNumber port) {
              return is_unsafe[port];
            }));
  };
  if (old != nullptr && old->switch_count() == wanted.switch_count() &&
      old->top_lid() == wanted.top_lid() && std::ranges::all_of(plan.changed.switches, holds_old)) {
    // A plan that follows has proved the old routes in its own order.
    const routing::Routes& routes = *(plan.lost_trunks ? plan : *previous).routes;
    const bool has_order = routes.follows_order && !previous->breaks_order;
    return schedule_from(*old, has_order ? routes.order : std::span<const Guid>(), {});
  }

  Transition transition;
  ForwardingTables present = tables.arranged_for(planned, wanted.top_lid());
  for (const NodeIndex node : planned.switches()) {
    const SwitchIndex index = planned.node(node).switch_index;
    if (is_running(node) && !is_frozen(node)) {
      clear_unsafe_exits(plan, snapshot, tables, node, present, transition);
    } else {
      std::ranges::copy(wanted.row(index).to_vector(), present.mutable_row(index).begin());
    }
  }
  return schedule_from(present, {}, std::move(transition));
}

}  // namespace weft::sm
