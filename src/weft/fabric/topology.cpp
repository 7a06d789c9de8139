#include "weft/fabric/topology.hpp"

#include <algorithm>
#include <cassert>

#include "weft/base/text.hpp"

namespace weft::fabric {

namespace {

/// A switch shows its built-in adapter on a port after its even number of sockets: 41 of a switch
/// with 40. No host can be cabled there, whatever it says about itself.
bool is_built_in(const Topology& topology, NodeIndex index) {
  const Node& node = topology.node(index);
  if (node.is_switch() || node.device_id != kAggregationNodeDevice) return false;
  return std::ranges::any_of(topology.ports(index), [&](const Port& port) {
    return port.peer && topology.node(port.peer.node).is_switch() && port.peer.number % 2 == 1 &&
           port.peer.number == topology.node(port.peer.node).port_count;
  });
}

}  // namespace

std::string standard_name(wire::NodeType type, Guid guid) {
  const char not_switch = type == wire::NodeType::router ? 'R' : 'H';
  return fmt::format("{}-{:016x}", type == wire::NodeType::switch_node ? 'S' : not_switch,
                     guid.value);
}

PortRef Topology::attachment(PortRef endport) const {
  if (node(endport.node).is_switch()) return endport;
  const PortRef peer = port(endport).peer;
  return peer && node(peer.node).is_switch() ? peer : PortRef{};
}

Lid Topology::top_lid() const {
  Lid top;
  for (const PortRef ref : endports_) {
    const Port& endport = port(ref);
    if (endport.lid) top = std::max(top, Lid(endport.lid.value + (1U << endport.lmc) - 1));
  }
  for (const AbsentHost& host : absent_hosts_)
    top = std::max(top, Lid(host.lid.value + (1U << host.lmc) - 1));
  return top;
}

std::optional<NodeIndex> Topology::find(Guid node_guid) const {
  const auto found = by_guid_.find(node_guid);
  if (found == by_guid_.end()) return std::nullopt;
  return found->second;
}

std::string Topology::file_name(NodeIndex index) const {
  const Node& named = node(index);
  return named.file_name.empty() ? standard_name(named.type, named.guid) : named.file_name;
}

std::string Topology::name(NodeIndex index) const {
  const Node& named = node(index);
  if (named.description.empty()) return file_name(index);
  if (index < description_is_unique_.size() && description_is_unique_[index]) {
    return named.description;
  }
  return fmt::format("{} ({})", named.description, named.guid);
}

std::string Topology::name(PortRef ref) const {
  const bool is_only_port = !node(ref.node).is_switch() && node(ref.node).port_count == 1;
  if (ref.number == 0 || is_only_port) return name(ref.node);
  return fmt::format("{} port {}", name(ref.node), ref.number);
}

Topology Topology::with_lids(std::span<const Lid> lids, std::uint8_t host_lmc) const {
  assert(lids.size() == endports_.size());
  Topology numbered = *this;
  for (std::size_t i = 0; i < lids.size(); ++i) {
    Port& endport = numbered.ports_[index_of(endports_[i])];
    endport.lid = lids[i];
    endport.lmc = node(endports_[i].node).is_switch() ? 0 : host_lmc;
  }
  return numbered;
}

NodeIndex TopologyBuilder::add_node(Node node) {
  const auto index = static_cast<NodeIndex>(topology_.nodes_.size());
  [[maybe_unused]] const bool is_new = topology_.by_guid_.emplace(node.guid, index).second;
  assert(is_new);
  node.description = printable(node.description);
  node.file_name = printable(node.file_name);
  node.first_port = static_cast<PortIndex>(topology_.ports_.size());
  node.switch_index = kNone;
  if (node.is_switch()) {
    node.switch_index = static_cast<SwitchIndex>(topology_.switches_.size());
    topology_.switches_.push_back(index);
  }
  topology_.ports_.resize(topology_.ports_.size() + node.port_count + 1);
  topology_.nodes_.push_back(std::move(node));
  return index;
}

void TopologyBuilder::connect(PortRef a, PortRef b, wire::LinkRate rate) {
  for (const auto& [near, far] : {std::pair(a, b), std::pair(b, a)}) {
    assert(near.number >= 1 && near.number <= topology_.node(near.node).port_count);
    assert(!port(near).peer);
    port(near).peer = far;
    port(near).rate = rate;
  }
}

void TopologyBuilder::disconnect(PortRef end) {
  const PortRef far = std::exchange(port(end).peer, {});
  if (far) port(far).peer = {};
}

void TopologyBuilder::set_description(NodeIndex index, std::string_view untrusted) {
  topology_.nodes_[index].description = printable(untrusted);
}

Topology TopologyBuilder::build() && {
  tsl::robin_map<std::string_view, std::uint32_t> uses;
  for (const Node& node : topology_.nodes_) ++uses[node.description];

  std::erase_if(topology_.absent_hosts_,
                [&](const AbsentHost& host) { return !!port(host.socket).peer; });
  std::ranges::sort(topology_.absent_hosts_, {}, &AbsentHost::socket);

  topology_.endports_.clear();
  topology_.description_is_unique_.clear();
  for (NodeIndex index = 0; index < topology_.nodes_.size(); ++index) {
    Node& node = topology_.nodes_[index];
    node.is_built_in = is_built_in(topology_, index);
    topology_.description_is_unique_.push_back(uses[node.description] == 1);
    if (node.is_switch()) {
      topology_.endports_.push_back({index, 0});
      continue;
    }
    for (PortNumber number = 1; number <= node.port_count; ++number) {
      if (port({index, number}).peer) topology_.endports_.push_back({index, number});
    }
  }
  return std::move(topology_);
}

}  // namespace weft::fabric
