#include "weft/console/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/console/tenants/host_list.hpp"
#include "weft/diag/chart.hpp"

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
  std::size_t parents = 0;
};

/// Each host's adapters by name, in the order in which people count them, and their switches.
using SlurmHosts =
    std::map<std::string_view, std::set<std::tuple<std::size_t, std::string_view, SwitchIndex>>>;

/// Returns how many host ports have no usable name.
std::size_t list_slurm_hosts(const Topology& topology, const SlurmChoice& choice,
                             SlurmHosts& hosts) {
  std::size_t unnamed = 0;
  for (const PortRef socket : topology.switch_sockets()) {
    const PortRef far = topology.port(socket).peer;
    if (!far || !topology.node(far.node).is_host()) continue;
    const std::string_view host = diag::machine_name(topology.node(far.node));
    const std::string_view adapter = diag::adapter_name(topology.node(far.node));
    const auto is_it = [&](const std::string& name) { return equal_ignoring_case(name, adapter); };
    if (!is_slurm_name(host)) {
      ++unnamed;
    } else if (choice.adapters.empty() || std::ranges::any_of(choice.adapters, is_it)) {
      hosts[host].emplace(adapter.size(), adapter, topology.node(socket.node).switch_index);
    }
  }
  return unnamed;
}

std::vector<SlurmSwitch> name_slurm_switches(const Topology& topology) {
  std::vector<SlurmSwitch> switches;
  std::map<std::string_view, std::size_t> uses{{kSlurmRoot, 1}};
  for (const NodeIndex node : topology.switches()) ++uses[diag::short_name(topology.node(node))];
  for (const NodeIndex index : topology.switches()) {
    const fabric::Node& node = topology.node(index);
    const std::string_view name = diag::short_name(node);
    const bool is_usable = is_slurm_name(name) && uses[name] == 1 && !name.starts_with("S-");
    switches.push_back(
        {is_usable ? std::string(name) : fabric::standard_name(node.type, node.guid)});
  }
  return switches;
}

/// Slurm takes all hosts of a leaf for neighbours. That of a storage network misleads it.
std::string warn_of_spanning_leaf(const std::vector<SlurmSwitch>& switches,
                                  const SlurmHosts& hosts) {
  for (const SlurmSwitch& leaf : switches) {
    const auto has_smaller_leaf = [&](std::string_view host) {
      return std::ranges::any_of(hosts.at(host), [&](const auto& adapter) {
        return 2 * switches[std::get<2>(adapter)].hosts.size() <= leaf.hosts.size();
      });
    };
    if (leaf.hosts.empty() || !std::ranges::all_of(leaf.hosts, has_smaller_leaf)) continue;
    return fmt::format(
        "# {} joins the hosts of several other leaves. If jobs do not use it, name the adapters\n"
        "# that they use with --adapters.\n",
        leaf.name);
  }
  return {};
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
      if (switches[far].tier == *child.tier + 1 &&
          switches[far].children.insert(order[next]).second)
        ++child.parents;
    }
  }
  return order;
}

std::size_t count_leaves_below(const std::vector<SlurmSwitch>& switches, SwitchIndex top) {
  std::vector<bool> below(switches.size());
  std::size_t leaves = 0;
  for (std::vector<SwitchIndex> open{top}; !open.empty();) {
    const SwitchIndex index = open.back();
    open.pop_back();
    if (below[index]) continue;
    below[index] = true;
    leaves += switches[index].hosts.empty() ? 0U : 1U;
    open.insert(open.end(), switches[index].children.begin(), switches[index].children.end());
  }
  return leaves;
}

/// The leaves of adapters that were left out look like tiers above the spines. Such a top joins
/// no more leaves than one of its children does.
void drop_needless_tops(std::vector<SlurmSwitch>& switches, std::vector<SwitchIndex>& order) {
  std::vector<std::size_t> leaves(switches.size());
  for (const SwitchIndex index : order) leaves[index] = count_leaves_below(switches, index);
  for (const SwitchIndex index : order | std::views::reverse) {
    SlurmSwitch& top = switches[index];
    const auto joins_as_many = [&](SwitchIndex child) { return leaves[child] == leaves[index]; };
    if (top.parents != 0 || std::ranges::none_of(top.children, joins_as_many)) continue;
    for (const SwitchIndex child : top.children) --switches[child].parents;
    top.tier.reset();
  }
  std::erase_if(order, [&](SwitchIndex index) { return !switches[index].tier; });
}

std::string write_slurm_blocks(std::vector<SlurmSwitch> switches) {
  std::ranges::sort(switches, {}, &SlurmSwitch::name);
  std::string text;
  std::set<std::size_t> sizes;
  for (const SlurmSwitch& leaf : switches) {
    if (leaf.hosts.empty()) continue;
    text += fmt::format("BlockName={} Nodes={}\n", leaf.name, compress_host_list(leaf.hosts));
    sizes.insert(leaf.hosts.size());
  }
  // Slurm 24 refuses a block below the base size, and 23.11 does not know this key.
  if (sizes.size() < 2) return text;
  return text + fmt::format(
                    "# The smallest block sets this; the largest has {} hosts. If you remove the "
                    "blocks that\n"
                    "# jobs do not use, raise it.\nBlockSizes={}\n",
                    *sizes.rbegin(), *sizes.begin());
}

std::string write_slurm_tree(const Topology& topology, std::vector<SlurmSwitch> switches,
                             const SlurmChoice& choice) {
  std::vector<SwitchIndex> order = arrange_tiers(topology, switches);
  if (!choice.adapters.empty()) drop_needless_tops(switches, order);
  std::ranges::sort(order, {},
                    [&](auto i) { return std::tie(switches[i].tier, switches[i].name); });
  std::string text;
  std::set<std::string_view> tops;
  for (const SwitchIndex index : order) {
    const SlurmSwitch& entry = switches[index];
    std::set<std::string_view> members = entry.hosts;
    for (const SwitchIndex child : entry.children) members.insert(switches[child].name);
    text += fmt::format("SwitchName={} {}={}\n", entry.name,
                        entry.tier == 0U ? "Nodes" : "Switches", compress_host_list(members));
    if (entry.parents == 0) tops.insert(entry.name);
  }
  const auto leaves = std::ranges::count(switches, 0U, &SlurmSwitch::tier);
  if (!order.empty() && std::cmp_less(count_leaves_below(switches, order.back()), leaves)) {
    text += fmt::format(
        "# Not a real switch: without it Slurm would not let a job span the whole fabric.\n"
        "SwitchName={} Switches={}\n",
        kSlurmRoot, compress_host_list(tops));
  }
  return text;
}

}  // namespace

Result<std::string> slurm_topology(const Topology& topology, const SlurmChoice& choice) {
  SlurmHosts hosts;
  const std::size_t unnamed = list_slurm_hosts(topology, choice, hosts);
  if (hosts.empty() && !choice.adapters.empty()) {
    return fail("no host has an adapter called \"{}\"; 'weft ports' shows their names",
                printable(choice.adapters.front()));
  }
  std::vector<SlurmSwitch> switches = name_slurm_switches(topology);
  for (const auto& [host, adapters] : hosts) {
    // A host may be in one block only.
    for (const auto& adapter :
         adapters | std::views::take(choice.has_blocks ? 1 : std::ssize(adapters)))
      switches[std::get<2>(adapter)].hosts.insert(host);
  }
  std::string text =
      fmt::format("# topology.conf for TopologyPlugin=topology/{}, written by weft.\n",
                  choice.has_blocks ? "block" : "tree");
  if (unnamed != 0) {
    text += fmt::format("# Left out: {} whose description does not begin with a host name.\n",
                        count_of(unnamed, "host port"));
  }
  if (SlurmHosts all; !choice.adapters.empty()) {
    list_slurm_hosts(topology, {}, all);
    if (all.size() > hosts.size())
      text += fmt::format("# Left out: {} none of those adapters.\n",
                          count_of(all.size() - hosts.size(), "host that has", "hosts that have"));
  }
  if (choice.has_blocks) return text + write_slurm_blocks(std::move(switches));
  text += warn_of_spanning_leaf(switches, hosts);
  return text + write_slurm_tree(topology, std::move(switches), choice);
}

}  // namespace weft::console
