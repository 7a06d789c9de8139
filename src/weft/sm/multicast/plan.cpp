#include "weft/sm/multicast/plan.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "weft/base/text.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/multicast_router.hpp"

namespace weft::sm {
namespace {

using fabric::MulticastTrees;
using Masks = wire::MulticastForwardingTable;

void sort_ports(std::vector<PortRef>& ports) {
  std::ranges::sort(ports);
  ports.erase(std::unique(ports.begin(), ports.end()), ports.end());
}

/// A switch that could not be read may copy what a branch brings it to any other switch.
MulticastTrees present_trees(const MulticastInput& input) {
  const Topology& topology = *input.plan->topology;
  MulticastTrees trees;
  std::set<NodeIndex> unread;
  for (SwitchIndex index = 0; index < input.views.size(); ++index) {
    if (!input.views[index]) continue;
    if (input.views[index]->is_read) {
      input.views[index]->possible().add_to(trees, topology.switches()[index]);
    } else {
      unread.insert(topology.switches()[index]);
    }
  }
  if (unread.empty()) return trees;
  for (auto& [mlid, ports] : trees) {
    for (std::size_t i = ports.size(); i-- > 0;) {
      const PortRef far = topology.port(ports[i]).peer;
      if (!unread.contains(far.node)) continue;
      for (const PortRef exit : topology.sockets(far.node)) {
        if (topology.is_trunk(exit) ||
            std::ranges::binary_search(input.plan->unplanned_links, exit))
          ports.push_back(exit);
      }
    }
    sort_ports(ports);
  }
  return trees;
}

fabric::Audiences audiences_of(const fabric::MulticastGroups& groups, const Plan& plan) {
  const Topology& topology = *plan.topology;
  tsl::robin_map<Guid, PortRef> attachments(topology.endports().size() * 2);
  for (const PortRef endport : topology.endports()) {
    const PortRef attachment = topology.attachment(endport);
    if (attachment && plan.managed[attachment.node]) {
      attachments.emplace(topology.port(endport).guid, attachment);
    }
  }
  fabric::Audiences audiences;
  for (const auto& group : groups) {
    if (group->members.empty()) continue;
    fabric::Audience& audience = audiences[group->record.mlid()];
    audience.mtu = std::max(audience.mtu, group->record.mtu());
    audience.mbps = std::max(audience.mbps, mbps_of(group->record.rate()));
    for (const fabric::GroupMember& member : group->members) {
      const auto found = attachments.find(member.port);
      if (found == attachments.end()) continue;
      (member.receives() ? audience.receivers : audience.senders).push_back(found->second);
    }
  }
  for (auto& [mlid, audience] : audiences) {
    sort_ports(audience.receivers);
    sort_ports(audience.senders);
  }
  return audiences;
}

bool is_inlet(const Plan& plan, const Place& place) {
  return std::ranges::binary_search(plan.inlets, plan.topology->find(place));
}

void keep_passages_at_inlets(const Plan& plan, Passages& passages) {
  std::erase_if(passages, [&](const auto& passage) { return !is_inlet(plan, passage.second); });
}

/// A hidden leaf keeps its branch, unless it has another that leads back into sight. Any other
/// hidden switch might pass packets on unseen. Returns an inlet to hosts that go without, if any.
/// `forks` are branches that have had another beside them, which may since have been cleared.
PortRef add_hidden_receivers(const MulticastInput& input, const MulticastTrees& present,
                             Passages& forks, fabric::Audiences& audiences) {
  const Plan& plan = *input.plan;
  keep_passages_at_inlets(plan, forks);
  for (const std::vector<PortRef>& inlets : plan.hidden_leaves) {
    for (auto& [mlid, audience] : audiences) {
      const auto tree = present.find(mlid);
      if (tree == present.end()) continue;
      std::vector<PortRef> branches;
      std::ranges::set_intersection(inlets, tree->second, std::back_inserter(branches));
      for (const PortRef branch : branches) {
        const Passages::value_type passage{mlid, place_of(*plan.topology, branch)};
        if (branches.size() > 1 || input.hidden.passages.contains(passage)) forks.insert(passage);
        if (forks.contains(passage)) continue;
        audience.receivers.push_back(branch);
        sort_ports(audience.receivers);
      }
    }
  }
  return forks.empty() ? plan.inlet_without_multicast : plan.topology->find(forks.begin()->second);
}

/// An earlier master may have cleared one of two branches, so a leaf whose table was never read may
/// pass packets on by any cable. That closes a loop if the tree grows, and has the switch there.
/// Returns whether it has found a new fork.
bool add_possible_forks(const MulticastInput& input, const MulticastTrees& present,
                        const MulticastTrees& trees, Passages& forks) {
  const Topology& topology = *input.plan->topology;
  const std::size_t known = forks.size();
  for (const std::vector<PortRef>& inlets : input.plan->hidden_leaves) {
    for (const auto& [mlid, ports] : trees) {
      const auto branch = std::ranges::find_first_of(inlets, ports);
      const auto old = present.find(mlid);
      if (branch == inlets.end() || old == present.end() ||
          input.hidden.known_inlets.contains(place_of(topology, *branch)))
        continue;
      const auto is_new_branch = [&](PortRef port) {
        return topology.is_trunk(port) && !std::ranges::binary_search(old->second, port);
      };
      const auto is_way_back = [&](PortRef inlet) {
        return inlet.node != branch->node &&
               std::ranges::binary_search(ports, inlet.node, {}, &PortRef::node);
      };
      if (std::ranges::any_of(inlets, is_way_back) && std::ranges::any_of(ports, is_new_branch))
        forks.emplace(mlid, place_of(topology, *branch));
    }
  }
  return forks.size() != known;
}

/// `cabling` is what the trees may use.
routing::MulticastLimits multicast_limits(const MulticastInput& input, const Topology& cabling) {
  routing::MulticastLimits limits{.leaks = input.plan->unplanned_links};
  for (std::size_t index = 0; index < input.views.size(); ++index) {
    const bool is_writable = input.writable[index];
    limits.writable.push_back(is_writable ? input.views[index]->acknowledged.capacity() : 0);
    if (is_writable) continue;
    for (const PortRef port : cabling.sockets(cabling.switches()[index])) {
      if (!cabling.port(port).peer && input.plan->topology->is_trunk(port))
        limits.leaks.push_back(port);
    }
  }
  std::ranges::copy(input.plan->crossings, std::back_inserter(limits.leaks));
  sort_ports(limits.leaks);
  if (!input.subnet) return limits;
  for (const fabric::NodeRecord& node : input.subnet->inventory.nodes) {
    for (const fabric::PortRecord& port : node.ports) {
      limits.mtus.push_back(port.info.neighbor_mtu());
    }
  }
  return limits;
}

void list_writes(const MulticastView& view, const fabric::MulticastTable& wanted, SwitchIndex index,
                 MulticastChange& change) {
  const fabric::MulticastTable possible = view.possible();
  std::size_t blocks = std::max(possible.block_count(), wanted.block_count());
  for (const auto& [modifier, sent] : view.unconfirmed) {
    blocks = std::max<std::size_t>(blocks, Masks::block_of(modifier) + 1);
  }
  for (std::size_t block = 0; block < blocks; ++block) {
    for (std::size_t position = 0; position < wanted.positions(); ++position) {
      const std::uint32_t modifier = Masks::modifier(block, position);
      const Masks before = possible.block(block, position);
      const Masks after = wanted.block(block, position);
      Masks common;
      std::ranges::transform(before.bytes, after.bytes, common.bytes.begin(), std::bit_and());
      const bool is_unsure = block >= view.known_blocks || view.unconfirmed.contains(modifier);
      if (common != before) change.clearings.push_back({index, modifier, common});
      if (common != after || (is_unsure && common == before)) {
        change.additions.push_back({index, modifier, after});
      }
    }
  }
}

MulticastChange writes_for(const MulticastInput& input, const MulticastTrees& trees) {
  const Topology& topology = *input.plan->topology;
  std::vector<fabric::MulticastTable> wanted;
  wanted.reserve(input.views.size());
  for (std::size_t index = 0; index < input.views.size(); ++index) {
    wanted.emplace_back(topology.node(topology.switches()[index]).port_count,
                        input.writable[index] ? input.views[index]->acknowledged.capacity() : 0);
  }
  for (const auto& [mlid, ports] : trees) {
    for (const PortRef port : ports) {
      const SwitchIndex index = topology.node(port.node).switch_index;
      if (input.writable[index]) wanted[index].add(mlid, port.number);
    }
  }
  MulticastChange change;
  for (SwitchIndex index = 0; index < wanted.size(); ++index) {
    if (input.writable[index]) list_writes(*input.views[index], wanted[index], index, change);
  }
  // So that the switches take turns.
  std::ranges::stable_sort(change.clearings, {}, &MulticastWrite::modifier);
  std::ranges::stable_sort(change.additions, {}, &MulticastWrite::modifier);
  return change;
}

/// Whether there was a new branch to take out.
bool drop_new_branches(const Topology& topology, Lid mlid, MulticastTrees& trees,
                       const MulticastTrees& present) {
  const auto old = present.find(mlid);
  return std::erase_if(trees[mlid], [&](PortRef port) {
           return topology.is_trunk(port) &&
                  (old == present.end() || !std::ranges::binary_search(old->second, port));
         }) != 0;
}

Fault describe_cut(const verify::MulticastVerdict& verdict, const Topology& topology) {
  const auto [mlid, port] = verdict.missed.front();
  return {
      fmt::format("Multicast does not reach every member: {}, for one, misses packets for MLID {}.",
                  topology.name(topology.port(port).peer ? topology.port(port).peer : port), mlid),
      "A switch on the way cannot be programmed, or its multicast table is too small.",
      fabric::place_of(topology, port)};
}

Fault describe_hidden_cut(const Topology& topology, PortRef inlet) {
  return {fmt::format("Multicast is kept from the hosts beyond {}: a switch there does not answer, "
                      "and might send it back in a loop.",
                      topology.name(inlet)),
          "It returns when that switch answers.", fabric::place_of(topology, inlet)};
}

}  // namespace

void HiddenTables::keep_only_inlets(const Plan& plan) {
  keep_passages_at_inlets(plan, passages);
  std::erase_if(known_inlets, [&](const Place& place) { return !is_inlet(plan, place); });
}

void HiddenTables::add(const Topology& topology, NodeIndex node, const MulticastView& view) {
  for (const PortRef port : topology.sockets(node)) {
    if (view.is_read && topology.is_trunk(port))
      known_inlets.insert(place_of(topology, topology.port(port).peer));
  }
  MulticastTrees trees;
  view.possible().add_to(trees, node);
  for (auto& [mlid, ports] : trees) {
    std::erase_if(ports, [&](PortRef port) { return !topology.is_trunk(port); });
    if (ports.size() < 2) continue;
    for (const PortRef port : ports)
      passages.emplace(mlid, place_of(topology, topology.port(port).peer));
  }
}

fabric::MulticastGroups running_groups(const MulticastInput& input) {
  const Topology& topology = *input.plan->topology;
  fabric::MulticastGroups groups;
  for (const auto& [mlid, ports] : present_trees(input)) {
    std::map<Guid, std::uint8_t> states;
    std::map<NodeIndex, unsigned> trunks;
    for (const PortRef port : ports) {
      const PortRef endport = port.number == 0 ? port : topology.port(port).peer;
      if (topology.is_trunk(port)) {
        ++trunks[port.node];
      } else if (endport) {
        states[topology.port(endport).guid] = wire::join_state::kNonMember;
      }
    }
    if (states.empty()) continue;
    for (const auto& [node, count] : trunks) {
      if (count == 1) states[topology.port({node, 0}).guid] |= wire::join_state::kSendOnlyNonMember;
    }
    fabric::MulticastGroup group;
    group.record.set_mlid(mlid);
    for (const auto& [guid, state] : states) group.members.push_back({guid, guid, state});
    groups.push_back(std::make_shared<const fabric::MulticastGroup>(std::move(group)));
  }
  return groups;
}

MulticastChange MulticastPlanner::plan(const MulticastInput& input,
                                       const fabric::MulticastGroups& groups) {
  const Plan& plan = *input.plan;
  const MulticastTrees present = present_trees(input);
  fabric::Audiences audiences = audiences_of(groups, plan);
  const PortRef unserved = add_hidden_receivers(input, present, forks_, audiences);
  std::optional<Topology> backbone;
  if (!plan.routes->lanes.empty()) backbone = routing::backbone_cabling(*plan.topology);
  const Topology& cabling = backbone ? *backbone : *plan.topology;
  MulticastTrees trees = routing::route_multicast(cabling, plan.routes->order, audiences, present,
                                                  multicast_limits(input, cabling));
  if (add_possible_forks(input, present, trees, forks_)) return this->plan(input, groups);
  if (!input.subnet) {
    for (auto& [mlid, ports] : trees) {
      std::erase_if(ports, [&](PortRef port) {
        return std::ranges::binary_search(input.idle_trunks, port) &&
               input.writable[plan.topology->node(port.node).switch_index];
      });
    }
    return {.clearings = writes_for(input, trees).clearings,
            .obstacle = find_obstacle(plan, trees)};
  }
  if (trees.empty()) return writes_for(input, trees);
  MulticastChange change = plan_safely(input, std::move(trees), present, audiences);
  if (unserved) change.faults.push_back(describe_hidden_cut(*plan.topology, unserved));
  return change;
}

const verify::MulticastVerifier& MulticastPlanner::verifier_for(const Plan& plan) {
  if (verified_routes_.lock() != plan.routes || verified_links_ != plan.unplanned_links) {
    verified_links_ = plan.unplanned_links;
    verifier_ = std::make_unique<verify::MulticastVerifier>(*plan.cabling, plan.routes->tables,
                                                            plan.routes->lanes);
    verified_routes_ = plan.routes;
  }
  return *verifier_;
}

std::optional<Guid> MulticastPlanner::find_obstacle(const Plan& plan, const MulticastTrees& trees) {
  if (!plan.has_frozen_switch()) return std::nullopt;
  for (const PortRef exit : verifier_for(plan).judge(*plan.cabling, trees).credit_loop) {
    const fabric::Node& node = plan.topology->node(exit.node);
    if (plan.is_frozen[node.switch_index]) return node.guid;
  }
  return std::nullopt;
}

// The router's trees can loop only through stale entries in switches that cannot be written to,
// or beside unicast routes that follow no order.
MulticastChange MulticastPlanner::plan_safely(const MulticastInput& input, MulticastTrees trees,
                                              const MulticastTrees& present,
                                              const fabric::Audiences& audiences) {
  const Plan& plan = *input.plan;
  const Topology& topology = *plan.cabling;
  const verify::MulticastVerifier& verifier = verifier_for(plan);
  if (plan.has_unsure_lids()) {
    for (const auto& tree : trees) drop_new_branches(topology, tree.first, trees, present);
  }
  verify::MulticastVerdict verdict = verifier.judge(topology, trees, audiences);
  // The verifier sees no endport beyond the branch of a hidden leaf.
  std::erase_if(verdict.missed, [&](const verify::Misdelivery& each) {
    return std::ranges::binary_search(plan.inlets, each.port) &&
           std::ranges::binary_search(trees[each.mlid], each.port);
  });
  const bool is_held_back = !verdict.loop_free();
  std::vector<Fault> faults;
  if (is_held_back) {
    faults.push_back(
        {fmt::format("New multicast branches are held back: they could deadlock at {}.",
                     topology.name(verdict.credit_loop.front())),
         "Look for a switch near it that cannot be programmed.",
         fabric::place_of(topology, verdict.credit_loop.front())});
  } else if (!verdict.missed.empty()) {
    faults.push_back(describe_cut(verdict, topology));
  }
  while (!verdict.loop_free()) {
    bool dropped = false;
    for (const Lid mlid : verdict.on_credit_loop) {
      dropped = drop_new_branches(topology, mlid, trees, present) || dropped;
    }
    if (!dropped) {
      // This loop is there already, and may hide others.
      for (const auto& tree : trees) drop_new_branches(topology, tree.first, trees, present);
      break;
    }
    verdict = verifier.judge(topology, trees);
  }
  MulticastChange change = writes_for(input, trees);
  change.faults = std::move(faults);
  change.is_held_back = is_held_back;
  return change;
}

}  // namespace weft::sm
