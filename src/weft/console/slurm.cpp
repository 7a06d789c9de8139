#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "weft/base/text.hpp"
#include "weft/console/formats.hpp"

namespace weft::console {
namespace {

constexpr std::string_view kSlurmRoot = "weft-root";

/// Anything else could end a name, start a comment or expand to a range.
bool is_slurm_name(std::string_view name) {
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  return !name.empty() && is_alphanumeric(name.front()) && std::ranges::all_of(name, [&](char c) {
    return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  });
}

struct SlurmSwitch {
  std::string name;
  std::set<std::string_view> hosts;
  std::set<SwitchIndex> children;
  std::optional<unsigned> tier;  // hops from the nearest switch that has hosts
  bool has_parent = false;
};

/// Returns how many host ports have no usable name.
std::size_t name_switches_and_hosts(const Topology& topology, std::vector<SlurmSwitch>& switches) {
  std::map<std::string_view, std::size_t> uses{{kSlurmRoot, 1}};
  for (const NodeIndex node : topology.switches()) ++uses[diag::short_name(topology.node(node))];
  std::size_t unnamed = 0;
  for (const NodeIndex index : topology.switches()) {
    const fabric::Node& node = topology.node(index);
    const std::string_view name = diag::short_name(node);
    const bool is_usable = is_slurm_name(name) && uses[name] == 1 && !name.starts_with("S-");
    SlurmSwitch& entry = switches.emplace_back();
    entry.name = is_usable ? std::string(name) : fabric::standard_name(node.type, node.guid);
    for (const fabric::Port& port : topology.ports(index)) {
      if (!port.peer || !topology.node(port.peer.node).is_host()) continue;
      const std::string_view host = diag::machine_name(topology.node(port.peer.node));
      is_slurm_name(host) ? void(entry.hosts.insert(host)) : void(++unnamed);
    }
  }
  return unnamed;
}

/// Returns the switches that lead to hosts, tier by tier.
std::vector<SwitchIndex> arrange_tiers(const Topology& topology,
                                       std::vector<SlurmSwitch>& switches) {
  std::vector<SwitchIndex> order;
  for (SwitchIndex index = 0; index < switches.size(); ++index) {
    if (switches[index].hosts.empty()) continue;
    switches[index].tier = 0;
    order.push_back(index);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    SlurmSwitch& child = switches[order[next]];
    for (const fabric::Port& port : topology.ports(topology.switches()[order[next]])) {
      if (!port.peer || !topology.node(port.peer.node).is_switch()) continue;
      const SwitchIndex far = topology.node(port.peer.node).switch_index;
      if (!switches[far].tier) {
        switches[far].tier = *child.tier + 1;
        order.push_back(far);
      }
      if (switches[far].tier != *child.tier + 1) continue;
      switches[far].children.insert(order[next]);
      child.has_parent = true;
    }
  }
  return order;
}

bool is_above_all_hosts(const std::vector<SlurmSwitch>& switches, SwitchIndex top) {
  std::vector<bool> below(switches.size());
  for (std::vector<SwitchIndex> open{top}; !open.empty();) {
    const SwitchIndex index = open.back();
    open.pop_back();
    if (below[index]) continue;
    below[index] = true;
    open.insert(open.end(), switches[index].children.begin(), switches[index].children.end());
  }
  for (std::size_t i = 0; i < switches.size(); ++i) {
    if (!below[i] && !switches[i].hosts.empty()) return false;
  }
  return true;
}

}  // namespace

Body slurm_topology(const diag::Chart& chart) {
  std::vector<SlurmSwitch> switches;
  const std::size_t unnamed = name_switches_and_hosts(chart.topology, switches);
  std::vector<SwitchIndex> order = arrange_tiers(chart.topology, switches);
  std::ranges::sort(order, {},
                    [&](auto i) { return std::tie(switches[i].tier, switches[i].name); });

  std::string text = "# topology.conf for TopologyPlugin=topology/tree, written by weft.\n";
  if (unnamed != 0) {
    text += fmt::format("# Left out: {} whose description does not begin with a host name.\n",
                        count_of(unnamed, "host port"));
  }
  std::set<std::string_view> tops;
  for (const SwitchIndex index : order) {
    const SlurmSwitch& entry = switches[index];
    std::set<std::string_view> members = entry.hosts;
    for (const SwitchIndex child : entry.children) members.insert(switches[child].name);
    text += fmt::format("SwitchName={} {}={}\n", entry.name,
                        entry.tier == 0U ? "Nodes" : "Switches", fmt::join(members, ","));
    if (!entry.has_parent) tops.insert(entry.name);
  }
  if (!order.empty() && !is_above_all_hosts(switches, order.back())) {
    text += fmt::format(
        "# Not a real switch: without it Slurm would not let a job span the whole fabric.\n"
        "SwitchName={} Switches={}\n",
        kSlurmRoot, fmt::join(tops, ","));
  }
  return Body(text);
}

}  // namespace weft::console
