#include "weft/sm/focus.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;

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

}  // namespace

std::vector<NodeIndex> choose_focus(const Programming& job) {
  const fabric::Topology& topology = job.topology();
  std::vector<bool> chosen(topology.nodes().size(), concerns_every_port(job));
  for (const PortRef endport : topology.endports()) {
    if (!has_planned_lid(job, endport)) chosen[endport.node] = true;
  }
  for (NodeIndex node = 0; node < chosen.size(); ++node) {
    if (!job.plan.managed[node]) job.inventory.nodes[node].is_settled = false;
    if (job.inventory.nodes[node].is_settled) continue;
    chosen[node] = true;
    // What a port needs depends on the far end of its cable.
    for (const fabric::Port& port : topology.ports(node)) {
      if (port.peer) chosen[port.peer.node] = true;
    }
  }
  std::vector<NodeIndex> focus;
  for (NodeIndex node = 0; node < chosen.size(); ++node) {
    if (!chosen[node] || !job.plan.managed[node]) continue;
    job.inventory.nodes[node].is_settled = false;
    focus.push_back(node);
  }
  return focus;
}

void note_settled_nodes(Programming& job) {
  if (job.has_held_back_keys) return;
  for (const NodeIndex node : job.focus) {
    bool is_settled = true;
    for (unsigned number = 0; is_settled && number <= job.topology().node(node).port_count;
         ++number)
      is_settled = is_done_with(job, {node, static_cast<PortNumber>(number)});
    job.inventory.nodes[node].is_settled = is_settled;
  }
}

}  // namespace weft::sm
