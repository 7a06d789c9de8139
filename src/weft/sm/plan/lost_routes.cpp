#include <algorithm>

#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

/// Follows the routes to one LID over the cables that were found, each switch once.
class Arrivals {
 public:
  /// `socket` is the switch port of the LID's host, or none if that is hidden. With `only_running`,
  /// links that are not Active yet drop the packet.
  Arrivals(const PlanInput& input, const ForwardingTables& tables, Lid lid, PortRef socket,
           bool only_running)
      : input_(input),
        topology_(input.snapshot.topology),
        tables_(tables),
        lid_(lid),
        socket_(socket),
        only_running_(only_running),
        arrives_(topology_.switches().size()) {}

  bool from(NodeIndex node) {
    std::vector<SwitchIndex> trail;
    std::optional<bool> arrives;
    while (!arrives) {
      const SwitchIndex index = topology_.node(node).switch_index;
      if (arrives_[index]) return note(trail, *arrives_[index]);
      arrives_[index] = false;
      trail.push_back(index);
      const PortRef exit{node, tables_.output_port(index, lid_)};
      arrives = fate_at(exit);
      if (!arrives) node = topology_.port(exit).peer.node;
    }
    return note(trail, *arrives);
  }

 private:
  /// Nothing if the packet goes on to another switch.
  std::optional<bool> fate_at(PortRef exit) const {
    const Inventory& inventory = input_.snapshot.inventory;
    if (exit.number > topology_.node(exit.node).port_count) {
      return !inventory.answers({exit.node, 0}) &&
             !input_.present.of(topology_.node(exit.node).guid).is_wholly_known();
    }
    if (exit == socket_ || inventory.leads_out_of_sight(exit)) return true;
    const PortRef far = topology_.port(exit).peer;
    if (!far || !topology_.node(far.node).is_switch() ||
        (only_running_ && !inventory.port(exit).is_active()))
      return false;
    return std::nullopt;
  }

  bool note(std::span<const SwitchIndex> trail, bool arrives) {
    for (const SwitchIndex index : trail) arrives_[index] = arrives;
    return arrives;
  }

  const PlanInput& input_;
  const Topology& topology_;
  const ForwardingTables& tables_;
  Lid lid_;
  PortRef socket_;
  bool only_running_;
  std::vector<std::optional<bool>> arrives_;  // by SwitchIndex
};

}  // namespace

std::vector<Lid> find_lost_lids(const Plan& plan, const PlanInput& input,
                                const ForwardingTables& present, const ForwardingTables& wanted) {
  const Topology& topology = *plan.topology;
  std::set<NodeIndex> sources;
  std::vector<std::pair<Lid, PortRef>> destinations;
  destinations.reserve(plan.hidden.size() + topology.endports().size());
  for (const PortRef inlet : plan.inlets) sources.insert(inlet.node);
  for (const routing::HiddenLid& each : plan.hidden) destinations.emplace_back(each.lid, PortRef());
  for (const auto& [socket, lid, lmc, is_host, endport] : topology.endpoints()) {
    if (!endport || socket.number == 0 || !input.snapshot.inventory.port(endport).is_active())
      continue;
    sources.insert(socket.node);
    if (!plan.is_frozen[topology.node(socket.node).switch_index]) continue;
    for (unsigned offset = 0; offset < 1U << lmc; ++offset)
      destinations.emplace_back(Lid(lid.value + offset), socket);
  }
  std::vector<Lid> lost;
  for (const auto& [lid, socket] : destinations) {
    Arrivals before(input, present, lid, socket, true);
    Arrivals after(input, wanted, lid, socket, false);
    if (std::ranges::any_of(sources,
                            [&](NodeIndex node) { return before.from(node) && !after.from(node); }))
      lost.push_back(lid);
  }
  return lost;
}

}  // namespace weft::sm
