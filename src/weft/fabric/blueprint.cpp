#include "weft/fabric/blueprint.hpp"

#include <cmath>
#include <numeric>

#include "weft/base/random.hpp"
#include "weft/base/text.hpp"

namespace weft::fabric {
namespace {

Node generated_node(wire::NodeType type, std::size_t serial, PortNumber ports, std::string name) {
  // Locally administered GUIDs, which no real device has, on the models of Quantum and ConnectX-6.
  const bool is_switch = type == wire::NodeType::switch_node;
  const Guid guid((is_switch ? 0x0200'0002'0000'0000 : 0x0200'0001'0000'0000) + 16 * serial);
  return {.type = type,
          .port_count = ports,
          .enhanced_port0 = is_switch,
          .device_id = static_cast<std::uint16_t>(is_switch ? 0xD2F0 : 0x101B),
          .vendor_id = 0x2C9,
          .guid = guid,
          .system_guid = guid,
          .description = std::move(name)};
}

}  // namespace

Blueprint::Group Blueprint::add_switches(const std::string& role, std::size_t count,
                                         std::size_t hosts_each) {
  Group group(count);
  for (SwitchIndex& index : group) {
    index = static_cast<SwitchIndex>(switches_.size());
    switches_.push_back({role, next_serial_[role]++, hosts_each});
  }
  return group;
}

void Blueprint::cable_each_to_each(const Group& lower, const Group& upper, std::size_t parallel) {
  for (const SwitchIndex a : lower) {
    for (const SwitchIndex b : upper) cables_.insert(cables_.end(), parallel, Cable{a, b});
  }
}

void Blueprint::cable_groups(const std::vector<Group>& groups, std::size_t cables_per_pair) {
  std::vector<std::size_t> used(groups.size());
  const auto next_in = [&](std::size_t group) {
    return groups[group][used[group]++ % groups[group].size()];
  };
  for (std::size_t a = 0; a < groups.size(); ++a) {
    for (std::size_t b = a + 1; b < groups.size(); ++b) {
      for (std::size_t i = 0; i < cables_per_pair; ++i) cable(next_in(a), next_in(b));
    }
  }
}

Result<void> Blueprint::fail_cables(double percent, std::uint64_t seed) {
  const auto total = static_cast<double>(cables_.size());
  const auto wanted = static_cast<std::size_t>(std::lround(total * percent / 100));
  std::vector<std::size_t> order(cables_.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed).shuffle(order);

  std::vector<SwitchIndex> leader(switches_.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](SwitchIndex index) {
    while (leader[index] != index) index = leader[index] = leader[leader[index]];
    return index;
  };
  // The cables that first join two parts form a spanning tree. Any of the others may fail.
  std::vector<std::size_t> spare;
  for (const std::size_t i : order) {
    const SwitchIndex a = leader_of(cables_[i].a);
    const SwitchIndex b = leader_of(cables_[i].b);
    if (a == b) spare.push_back(i);
    leader[a] = b;
  }
  if (wanted > spare.size()) {
    return fail("fail={} would split the fabric, which can lose {} of its {} between switches",
                percent, spare.size(), count_of(cables_.size(), "cable"));
  }
  for (std::size_t i = 1; i <= wanted; ++i) cables_[spare[spare.size() - i]].has_failed = true;
  return {};
}

Topology Blueprint::build(PortNumber radix, wire::LinkRate rate) const {
  TopologyBuilder builder;
  // Hosts come first, because ibsim attaches its clients to the first node of a file.
  NodeIndex first_switch = 0;
  for (const Switch& each : switches_) {
    for (std::size_t i = 0; i < each.hosts; ++i, ++first_switch) {
      const NodeIndex host = builder.add_node(generated_node(
          wire::NodeType::adapter, first_switch, 1, fmt::format("node{} mlx5_0", first_switch)));
      builder.port({host, 1}).guid = Guid(builder.draft().node(host).guid.value + 1);
    }
  }
  std::vector<PortNumber> used(switches_.size());
  const auto next_port = [&](SwitchIndex index) {
    return PortRef{first_switch + index, ++used[index]};
  };
  NodeIndex host = 0;
  for (SwitchIndex index = 0; index < switches_.size(); ++index) {
    const Switch& each = switches_[index];
    const NodeIndex node = builder.add_node(generated_node(
        wire::NodeType::switch_node, index, radix, fmt::format("{}{}", each.role, each.serial)));
    builder.port({node, 0}).guid = builder.draft().node(node).guid;
    for (std::size_t i = 0; i < each.hosts; ++i)
      builder.connect({host++, 1}, next_port(index), rate);
  }
  for (const Cable& each : cables_) {
    const PortRef a = next_port(each.a);
    const PortRef b = next_port(each.b);
    if (!each.has_failed) builder.connect(a, b, rate);
  }
  return std::move(builder).build();
}

}  // namespace weft::fabric
