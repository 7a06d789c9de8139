#include "weft/diag/chart.hpp"

#include <algorithm>
#include <array>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/delta.hpp"

namespace weft::diag {
namespace {

using fabric::TopologyBuilder;

void add_left_out_cables(TopologyBuilder& builder, const Inventory& inventory) {
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    for (const PortRef near : builder.draft().sockets(node)) {
      const PortRef far = inventory.peer(near);
      if (!far || builder.draft().port(near).peer) continue;
      const wire::PortInfo& endport = inventory.port(inventory.endport_of(near)).info;
      builder.connect(near, far, wire::active_rate(inventory.port(near).info, endport));
    }
  }
}

NodeIndex add_lost_node(TopologyBuilder& builder, const Topology& old, NodeIndex was) {
  const NodeIndex node = builder.add_node(old.node(was));
  for (PortNumber number = 0; const fabric::Port& port : old.ports(was)) {
    fabric::Port& copy = builder.port({node, number++});
    copy.guid = port.guid;
    copy.lid = port.lid;
  }
  return node;
}

/// The new switch that has taken a cable of one that is gone, whatever else is plugged in there.
std::optional<NodeIndex> find_successor(const Topology& draft, const Topology& old, NodeIndex was) {
  for (const fabric::Port& port : old.ports(was)) {
    const PortRef near = port.peer ? draft.find(place_of(old, port.peer)) : PortRef();
    const PortRef far = near ? draft.port(near).peer : PortRef();
    if (far && draft.node(far.node).is_switch() && !old.find(draft.node(far.node).guid))
      return far.node;
  }
  return std::nullopt;
}

/// A switch is missed until it has a successor, which then lacks any cable that it has not taken.
std::map<Guid, NodeIndex> add_lost_switches(TopologyBuilder& builder, const Topology& old) {
  std::map<Guid, NodeIndex> successors;
  for (const NodeIndex was : old.switches()) {
    if (builder.draft().find(old.node(was).guid)) continue;
    const std::optional<NodeIndex> successor = find_successor(builder.draft(), old, was);
    successors[old.node(was).guid] = successor ? *successor : add_lost_node(builder, old, was);
  }
  return successors;
}

/// Walks outwards from the nodes that are charted, so that the hosts of a replaced switch go too.
void add_lost_cables(TopologyBuilder& builder, const Topology& old) {
  const std::map<Guid, NodeIndex> successors = add_lost_switches(builder, old);
  const Topology& draft = builder.draft();
  for (NodeIndex node = 0; node < draft.nodes().size(); ++node) {
    const auto was = old.find(draft.node(node).guid);
    if (!was || old.node(*was).port_count != draft.node(node).port_count) continue;
    for (const PortRef near : draft.sockets(node)) {
      const fabric::Port& lost = old.port({*was, near.number});
      if (!lost.peer || draft.port(near).peer) continue;
      const Guid guid = old.node(lost.peer.node).guid;
      const auto known = successors.contains(guid) ? successors.at(guid) : draft.find(guid);
      const PortRef far{known ? *known : add_lost_node(builder, old, lost.peer.node),
                        lost.peer.number};
      if (far.number <= draft.node(far.node).port_count && !draft.port(far).peer) {
        builder.connect(near, far, lost.rate);
      }
    }
  }
}

NodeNames apply_names(TopologyBuilder& builder, const NodeNames& names) {
  NodeNames replaced;
  for (const auto& [guid, name] : names) {
    const auto node = builder.draft().find(guid);
    if (!node) continue;
    replaced.emplace(guid, builder.draft().node(*node).description);
    builder.set_description(*node, name);
  }
  return replaced;
}

/// Until its system has started, an adapter has the description that the factory gave it.
void keep_names_of_booting_hosts(TopologyBuilder& builder, const Chart& previous, Chart& chart) {
  for (NodeIndex index = 0; index < chart.present_nodes; ++index) {
    const fabric::Node& node = builder.draft().node(index);
    if (node.is_switch() || !machine_name(node).empty() || chart.mapped.contains(node.guid))
      continue;
    const auto was = previous.topology.find(node.guid);
    if (!was) continue;
    const std::string& name = previous.mapped.contains(node.guid)
                                  ? previous.own_description(*was)
                                  : previous.topology.node(*was).description;
    if (machine_name({.description = name}).empty()) continue;
    chart.own_descriptions.emplace(node.guid, node.description);
    builder.set_description(index, name);
  }
}

Chart::PortFacts judge_port(const Chart& chart, const ChartInput& input, PortRef near) {
  const Inventory& inventory = input.subnet.inventory;
  const PortRef far = chart.topology.port(near).peer;
  const auto is_drained = [&](PortRef end) {
    return input.drained.contains(chart.place_of(end)) ||
           input.drained.contains(chart.place_of({end.node, 0}));
  };
  Chart::PortFacts facts{.drained = is_drained(near) || (far && is_drained(far))};
  if (!chart.is_present(near.node)) return facts;
  if (inventory.port(near).read) facts.state = inventory.port(near).info.state();
  facts.disabled = inventory.port(near).info.physical_state() == wire::PhysicalState::disabled;
  if (!inventory.peer(near)) return facts;

  const auto carries = [&](PortRef end) {
    return !inventory.port(end).read || inventory.port(end).is_active();
  };
  if (!input.subnet.topology->port(near).peer) {
    facts.link = facts.drained ? Condition::drained : Condition::unused;
  } else {
    facts.link = carries(near) && carries(far) ? Condition::up : Condition::unused;
  }
  return facts;
}

Chart::NodeFacts judge_node(const Chart& chart, const ChartInput& input, NodeIndex node) {
  if (!chart.is_present(node)) return {};
  const bool is_switch = chart.topology.node(node).is_switch();
  bool answers = is_switch && input.subnet.inventory.answers({node, 0});
  bool drained = input.drained.contains(chart.place_of({node, 0}));
  if (!is_switch) {
    for (const PortRef port : chart.topology.sockets(node)) {
      answers = answers || (chart.is_in_use(port) && input.subnet.inventory.answers(port));
      drained = drained || chart.facts(port).link == Condition::drained;
    }
  }
  const bool reachable = answers && input.managed[node];
  if (drained && (is_switch || !reachable)) return {Condition::drained, reachable};
  return {reachable ? Condition::up : Condition::unused, reachable};
}

std::vector<Machine> list_machines(const Topology& topology) {
  std::vector<Machine> machines;
  tsl::robin_map<std::string_view, std::size_t> by_name;
  for (const PortRef port : topology.endports()) {
    if (!topology.node(port.node).is_host()) continue;
    const std::string_view name = machine_name(topology.node(port.node));
    const std::size_t index =
        name.empty() ? machines.size() : by_name.try_emplace(name, machines.size()).first->second;
    if (index == machines.size()) machines.emplace_back();
    machines[index].push_back(port);
  }
  // Nodes are numbered as they were found, but every manager should name the same examples.
  const auto guid_of = [&](PortRef port) { return topology.port(port).guid; };
  for (Machine& machine : machines) std::ranges::sort(machine, {}, guid_of);
  std::ranges::sort(machines, {}, [&](const Machine& machine) { return guid_of(machine.front()); });
  return machines;
}

void mark_slow_links(Chart& chart, const fabric::Subnet& subnet) {
  for (Chart::PortFacts& port : chart.ports) {
    if (port.link == Condition::slow) port.link = Condition::up;
  }
  chart.degraded = find_degraded_links(*subnet.topology, &subnet.inventory);
  std::erase_if(chart.degraded,
                [&](const DegradedLink& link) { return !chart.is_in_use(link.end); });
  for (const DegradedLink& link : chart.degraded) {
    if (link.is_common) continue;
    for (const PortRef end : {link.end, chart.topology.port(link.end).peer})
      chart.ports[chart.topology.index_of(end)].link = Condition::slow;
  }
}

}  // namespace

std::string_view name_of(Condition condition) {
  constexpr std::array<std::string_view, kConditions> kNames{"up", "slow", "drained", "unused",
                                                             "down"};
  return kNames.at(static_cast<std::size_t>(condition));
}

const std::string& Chart::own_description(NodeIndex node) const {
  const auto found = own_descriptions.find(topology.node(node).guid);
  return found != own_descriptions.end() ? found->second : topology.node(node).description;
}

Chart draw_chart(const ChartInput& input, const Chart& previous) {
  Chart chart{.present_nodes = input.subnet.topology->nodes().size()};
  TopologyBuilder builder(*input.subnet.topology);
  chart.own_descriptions = apply_names(builder, input.names);
  for (const auto& [guid, description] : chart.own_descriptions) chart.mapped.insert(guid);
  keep_names_of_booting_hosts(builder, previous, chart);
  add_left_out_cables(builder, input.subnet.inventory);
  add_lost_cables(builder, previous.topology);
  chart.topology = std::move(builder).build();
  for (const fabric::Node& lost : chart.topology.nodes().subspan(chart.present_nodes)) {
    if (const auto own = previous.own_descriptions.find(lost.guid);
        own != previous.own_descriptions.end())
      chart.own_descriptions.insert(*own);
  }
  chart.machines = std::make_shared<const std::vector<Machine>>(list_machines(chart.topology));

  chart.ports.reserve(chart.topology.port_count());
  for (NodeIndex node = 0; node < chart.topology.nodes().size(); ++node) {
    for (const PortRef ref : chart.topology.sockets(node, 0))
      chart.ports.push_back(judge_port(chart, input, ref));
    chart.nodes.push_back(judge_node(chart, input, node));
  }
  chart.links = fabric::list_cables(chart.topology);
  std::set<double> trunk_rates;
  for (const PortRef end : chart.links) {
    if (chart.topology.is_trunk(end)) trunk_rates.insert(chart.topology.port(end).rate.data_gbps());
  }
  chart.has_one_trunk_rate = trunk_rates.size() <= 1;
  mark_slow_links(chart, input.subnet);
  return chart;
}

std::optional<Chart> follow_chart(const ChartInput& input, const Chart& previous,
                                  const ChartInput& before) {
  const Inventory& inventory = input.subnet.inventory;
  auto ends = fabric::lost_trunks(*before.subnet.topology, *input.subnet.topology);
  if (!ends || input.managed != before.managed ||
      !std::ranges::includes(input.drained, before.drained))
    return std::nullopt;
  for (const Place& part : input.drained) {
    if (before.drained.contains(part)) continue;
    if (!previous.find(part) || !previous.topology.is_trunk(previous.find(part)))
      return std::nullopt;
    ends->push_back(previous.find(part));
  }
  const auto is_as_charted = [&](NodeIndex node) {
    return judge_node(previous, input, node) == previous.nodes[node];
  };
  for (const NodeIndex node : inventory.nodes.edited_since(before.subnet.inventory.nodes)) {
    for (const PortRef end : previous.topology.sockets(node, 0)) {
      // Whether a host answers is noted at its switch's port too.
      const PortRef far = inventory.peer(end);
      if (far && (far != before.subnet.inventory.peer(end) || !is_as_charted(far.node)))
        return std::nullopt;
      ends->push_back(end);
    }
    if (!is_as_charted(node)) return std::nullopt;
  }
  Chart chart = previous;
  chart.changed_links.emplace();
  for (const PortRef end : *ends) {
    Chart::PortFacts facts = judge_port(chart, input, end);
    if (facts.link == Condition::up && chart.facts(end).link == Condition::slow)
      facts.link = Condition::slow;
    if (facts == chart.facts(end)) continue;
    if (!chart.topology.is_trunk(end) || facts.link < chart.facts(end).link) return std::nullopt;
    const PortRef far = chart.topology.port(end).peer;
    chart.ports[chart.topology.index_of(end)] = facts;
    chart.ports[chart.topology.index_of(far)] = judge_port(chart, input, far);
    chart.changed_links->push_back(chart.first_end(end));
  }
  if (chart.changed_links->empty() || (chart.degraded.empty() && chart.has_one_trunk_rate))
    return chart;
  // A link is slow by comparison with others, so losing one can change the verdict on the rest.
  const std::vector<Chart::PortFacts> unjudged = chart.ports;
  mark_slow_links(chart, input.subnet);
  return chart.ports == unjudged ? std::optional(std::move(chart)) : std::nullopt;
}

std::string_view machine_name(const fabric::Node& node) {
  Scanner words(node.description);
  const std::string_view first = words.word();
  const bool names_adapter = words.sees("mlx") || words.sees("HCA") || words.sees("hfi");
  words.word();
  return first.starts_with("localhost") || (!words.at_end() && !names_adapter) ? "" : first;
}

std::size_t count_hosts_on(const Chart& chart, NodeIndex node) {
  return std::ranges::count_if(chart.topology.ports(node), [&](const fabric::Port& port) {
    return port.peer && chart.topology.node(port.peer.node).is_host();
  });
}

std::string_view short_name(const fabric::Node& node) {
  return node.is_switch() ? without_model(node) : machine_name(node);
}

std::string_view adapter_name(const fabric::Node& node) {
  const std::string_view machine = machine_name(node);
  return machine.empty() ? "" : trimmed(std::string_view(node.description).substr(machine.size()));
}

}  // namespace weft::diag
