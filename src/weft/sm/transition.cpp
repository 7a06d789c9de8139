#include "weft/sm/transition.hpp"

#include <algorithm>
#include <bitset>

namespace weft::sm {
namespace {

using fabric::ForwardingTables;
using fabric::NodeIndex;
using fabric::PortRef;
using fabric::Topology;

bool is_trunk_in(const Topology& topology, PortRef ref) {
  const PortRef far = topology.port(ref).peer;
  return far && topology.node(far.node).is_switch();
}

std::bitset<256> unsafe_exits(const Plan& plan, const discover::Snapshot& snapshot,
                              NodeIndex node) {
  const Topology& planned = *plan.topology;
  std::bitset<256> is_unsafe;
  for (PortNumber number = 1; number <= planned.node(node).port_count; ++number) {
    const PortRef exit{node, number};
    if (!is_trunk_in(snapshot.topology, exit)) continue;
    is_unsafe[number] = snapshot.inventory.port(exit).is_active()
                            ? !plan.managed[snapshot.topology.port(exit).peer.node]
                            : is_trunk_in(planned, exit);
  }
  return is_unsafe;
}

void clear_unsafe_exits(const Plan& plan, const discover::Snapshot& snapshot, NodeIndex node,
                        ForwardingTables& present, std::vector<routing::BlockWrite>& writes) {
  const std::bitset<256> is_unsafe = unsafe_exits(plan, snapshot, node);
  if (is_unsafe.none()) return;
  const fabric::SwitchIndex index = plan.topology->node(node).switch_index;
  const auto leads_there = [&](PortNumber port) { return is_unsafe.test(port); };
  for (std::uint32_t block = 0; block < present.block_count(); ++block) {
    const auto ports = present.mutable_row(index).subspan(block * ForwardingTables::kBlockSize,
                                                          ForwardingTables::kBlockSize);
    if (std::ranges::none_of(ports, leads_there)) continue;
    std::ranges::replace_if(ports, leads_there, fabric::kNoRoute);
    std::ranges::copy(ports, writes.emplace_back(routing::BlockWrite{index, block}).ports.begin());
  }
}

/// Old routes still run over the trunks that the plan does without, if those are Active.
std::optional<Topology> with_abandoned_trunks(const Topology& planned,
                                              const discover::Snapshot& snapshot) {
  std::optional<fabric::TopologyBuilder> builder;
  for (const NodeIndex node : planned.switches()) {
    for (PortNumber number = 1; number <= planned.node(node).port_count; ++number) {
      const PortRef near{node, number};
      const PortRef far = snapshot.topology.port(near).peer;
      if (planned.port(near).peer || !is_trunk_in(snapshot.topology, near) || far < near ||
          !snapshot.inventory.port(near).is_active()) {
        continue;
      }
      if (!builder) builder.emplace(planned);
      builder->connect(near, far);
    }
  }
  if (!builder) return std::nullopt;
  return std::move(*builder).build();
}

}  // namespace

Transition plan_transition(const Plan& plan, const discover::Snapshot& snapshot,
                           const TableState& tables, const Plan* previous) {
  const Topology& planned = *plan.topology;
  const ForwardingTables& wanted = plan.routes->tables;
  const auto is_running = [&](NodeIndex node) {
    return plan.managed[node] && !snapshot.inventory.is_idle(node);
  };
  const auto must_move = [&](NodeIndex node) {
    const fabric::Node& device = planned.node(node);
    return is_running(node) &&
           !tables.of(device.guid).holds(wanted.shared_row(device.switch_index), wanted.top_lid());
  };
  if (std::ranges::none_of(planned.switches(), must_move)) return {};

  const std::optional<Topology> wider = with_abandoned_trunks(planned, snapshot);
  const auto schedule_from = [&](const ForwardingTables& present) {
    return routing::schedule_writes(wider ? *wider : planned, present, *plan.routes);
  };

  // The switches usually hold just the previous tables, which saves a fourth copy of them.
  const ForwardingTables* old = previous != nullptr ? &previous->routes->tables : nullptr;
  const auto holds_old = [&](NodeIndex node) {
    const fabric::Node& device = planned.node(node);
    const fabric::TableRow& row = old->shared_row(device.switch_index);
    const std::bitset<256> is_unsafe = unsafe_exits(plan, snapshot, node);
    return is_running(node) && tables.of(device.guid).holds(row, old->top_lid()) &&
           (is_unsafe.none() ||
            std::ranges::none_of(row.ports(), [&](PortNumber port) { return is_unsafe[port]; }));
  };
  if (old != nullptr && old->switch_count() == wanted.switch_count() &&
      old->top_lid() == wanted.top_lid() && std::ranges::all_of(planned.switches(), holds_old)) {
    return {.schedule = schedule_from(*old)};
  }

  Transition transition;
  ForwardingTables present = tables.arranged_for(planned);
  for (const NodeIndex node : planned.switches()) {
    const fabric::SwitchIndex index = planned.node(node).switch_index;
    if (is_running(node)) {
      clear_unsafe_exits(plan, snapshot, node, present, transition.before_activation);
    } else {
      std::ranges::copy(wanted.row(index), present.mutable_row(index).begin());
    }
  }
  transition.schedule = schedule_from(present);
  return transition;
}

}  // namespace weft::sm
