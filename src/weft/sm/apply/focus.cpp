#include <algorithm>

#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

bool has_planned_lid(const Programming& job, PortRef endport) {
  return job.inventory.port(endport).info.lid() == job.topology().port(endport).lid;
}

bool concerns_every_port(const Programming& job) {
  return job.published == nullptr ||
         &job.published->policy->policy() != &job.plan.policy->policy() ||
         !job.published->routes->lanes.empty() || !job.plan.routes->lanes.empty() ||
         !has_planned_lid(job, job.inventory.local);
}

bool is_done_with(const Programming& job, PortRef ref) {
  const fabric::PortRecord& port = job.inventory.port(ref);
  if (ref.number == 0) return !job.topology().node(ref.node).is_switch() || job.can_write(ref);
  return !port.is_up() || (port.is_active() && job.topology().port(ref).peer && job.can_write(ref));
}

void set_settled(const Programming& job, NodeIndex node, bool is_settled) {
  if (job.inventory.nodes[node].is_settled != is_settled)
    job.inventory.nodes.edit(node).is_settled = is_settled;
}

std::vector<NodeIndex> list_unsettled(const Programming& job) {
  const Topology& topology = job.topology();
  std::vector<NodeIndex> nodes;
  for (const PortRef endport : topology.endports()) {
    if (!has_planned_lid(job, endport)) nodes.push_back(endport.node);
  }
  for (const VirtualAdapter* adapter :
       list_changed_gates(*job.published->virtual_ports, *job.plan.virtual_ports))
    nodes.push_back(topology.port(find_host(topology, *adapter)).peer.node);
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    if (job.inventory.nodes[node].is_settled && job.plan.managed[node]) continue;
    nodes.push_back(node);
    // What a port needs depends on the far end of its cable.
    for (const fabric::Port& port : topology.ports(node)) {
      if (port.peer) nodes.push_back(port.peer.node);
    }
  }
  return nodes;
}

}  // namespace

fabric::Extent choose_focus(const Programming& job) {
  const Topology& topology = job.topology();
  std::vector<NodeIndex> chosen = job.plan.changed.nodes;
  if (!job.plan.lost_trunks && !concerns_every_port(job)) chosen = list_unsettled(job);
  for (const NodeIndex node : job.plan.changed.nodes) {
    if (!job.plan.managed[node]) set_settled(job, node, false);
  }
  std::erase_if(chosen, [&](NodeIndex node) { return !job.plan.managed[node]; });
  for (const NodeIndex node : chosen) set_settled(job, node, false);
  return {topology, std::move(chosen)};
}

void note_settled_nodes(Programming& job) {
  for (const NodeIndex node : job.plan.changed.switches) {
    if (job.inventory.nodes[node].may_have_reset)
      job.inventory.nodes.edit(node).may_have_reset = false;
  }
  if (job.has_held_back_keys) return;
  for (const NodeIndex node : job.focus.nodes) {
    set_settled(job, node, std::ranges::all_of(job.topology().sockets(node, 0), [&](PortRef ref) {
                  return is_done_with(job, ref);
                }));
  }
}

}  // namespace weft::sm
