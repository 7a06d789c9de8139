#include "weft/fabric/topology.hpp"

#include <algorithm>
#include <cassert>

#include "weft/base/scanner.hpp"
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

std::vector<Endpoint> Topology::endpoints() const {
  std::vector<Endpoint> all;
  all.reserve(endports().size() + absent_hosts_.size());
  for (const NodeIndex index : switches()) {
    for (const PortRef socket : sockets(index, 0)) {
      const PortRef end = socket.number == 0 ? socket : port(socket).peer;
      if (end && is_endport(end))
        all.push_back({socket, port(end).lid, port(end).lmc, node(end.node).is_host(), end});
    }
  }
  const auto absent = all.insert(all.end(), absent_hosts_.begin(), absent_hosts_.end());
  std::ranges::inplace_merge(all, absent, {}, &Endpoint::socket);
  return all;
}

Lid Topology::top_lid() const {
  Lid top;
  for (const PortRef ref : endports()) {
    const Port& endport = port(ref);
    if (endport.lid) top = std::max(top, Lid(endport.lid.value + (1U << endport.lmc) - 1));
  }
  for (const Endpoint& host : absent_hosts_)
    top = std::max(top, Lid(host.lid.value + (1U << host.lmc) - 1));
  return top;
}

std::optional<NodeIndex> Topology::find(Guid node_guid) const {
  const auto found = directory_->by_guid.find(node_guid);
  if (found == directory_->by_guid.end()) return std::nullopt;
  return found->second;
}

PortRef Topology::find(const std::pair<Guid, PortNumber>& place) const {
  const auto index = find(place.first);
  return index && place.second <= node(*index).port_count ? PortRef{*index, place.second}
                                                          : PortRef();
}

std::string Topology::file_name(NodeIndex index) const {
  const Node& named = node(index);
  return named.file_name.empty() ? standard_name(named.type, named.guid) : named.file_name;
}

std::string_view without_model(const Node& node) {
  Scanner text(node.description);
  const auto name = node.is_switch() && text.take("MF0;") ? text.until(":").value_or(text.rest())
                                                          : std::string_view();
  return name.empty() ? node.description : name;
}

std::string_view Topology::label(NodeIndex index) const {
  return naming_of(index) == Naming::without_model ? without_model(node(index))
                                                   : node(index).description;
}

std::string Topology::name(NodeIndex index) const {
  const Node& named = node(index);
  if (named.description.empty()) return file_name(index);
  if (naming_of(index) != Naming::with_guid) return std::string(label(index));
  return fmt::format("{} ({})", named.description, named.guid);
}

std::string Topology::name(PortRef ref) const {
  const bool is_only_port = !node(ref.node).is_switch() && node(ref.node).port_count == 1;
  if (ref.number == 0 || is_only_port) return name(ref.node);
  return fmt::format("{} port {}", name(ref.node), ref.number);
}

Topology Topology::with_lids(std::span<const Lid> lids, std::uint8_t host_lmc) const {
  assert(lids.size() == endports().size());
  TopologyBuilder numbered(*this);
  for (std::size_t i = 0; const PortRef ref : endports()) {
    const Lid lid = lids[i++];
    const std::uint8_t lmc = ref.number == 0 ? 0 : host_lmc;
    if (port(ref).lid == lid && port(ref).lmc == lmc) continue;
    numbered.port(ref).lid = lid;
    numbered.port(ref).lmc = lmc;
  }
  return std::move(numbered).build();
}

Topology::Directory& TopologyBuilder::directory() {
  if (!directory_)
    topology_.directory_ = directory_ =
        std::make_shared<Topology::Directory>(*topology_.directory_);
  return *directory_;
}

NodeIndex TopologyBuilder::add_node(Node node) {
  Topology::Directory& all = directory();
  const auto index = static_cast<NodeIndex>(all.nodes.size());
  [[maybe_unused]] const bool is_new = all.by_guid.emplace(node.guid, index).second;
  assert(is_new);
  node.description = printable(node.description);
  node.file_name = printable(node.file_name);
  node.first_port = static_cast<PortIndex>(all.port_count);
  node.switch_index = kNone;
  if (node.is_switch()) {
    node.switch_index = static_cast<SwitchIndex>(all.switches.size());
    all.switches.push_back(index);
  }
  all.port_count += node.port_count + 1;
  topology_.ports_.push_back(std::vector<Port>(node.port_count + 1));
  all.nodes.push_back(std::move(node));
  return index;
}

void TopologyBuilder::connect(PortRef a, PortRef b, wire::LinkRate rate) {
  for (const auto& [near, far] : {std::pair(a, b), std::pair(b, a)}) {
    assert(near.number >= 1 && near.number <= topology_.node(near.node).port_count);
    assert(!port(near).peer);
    port(near).peer = far;
    port(near).rate = rate;
  }
  if (!topology_.is_trunk(a)) directory();
}

void TopologyBuilder::disconnect(PortRef end) {
  const PortRef far = topology_.port(end).peer;
  if (!far) return;
  if (!topology_.is_trunk(end)) directory();
  port(end).peer = {};
  port(far).peer = {};
}

void TopologyBuilder::set_description(NodeIndex index, std::string_view untrusted) {
  directory().nodes[index].description = printable(untrusted);
}

Topology TopologyBuilder::build() && {
  std::erase_if(topology_.absent_hosts_,
                [&](const Endpoint& host) { return !!topology_.port(host.socket).peer; });
  std::ranges::sort(topology_.absent_hosts_, {}, &Endpoint::socket);
  if (!directory_) return std::move(topology_);

  tsl::robin_map<std::string_view, std::uint32_t> uses(2 * directory_->nodes.size());
  for (const Node& node : directory_->nodes) {
    ++uses[node.description];
    if (without_model(node).size() != node.description.size()) ++uses[without_model(node)];
  }
  const auto naming_of = [&](const Node& node) {
    using enum Topology::Naming;
    if (node.is_switch() && uses[fabric::without_model(node)] == 1) return without_model;
    return uses[node.description] == 1 ? by_description : with_guid;
  };
  directory_->endports.clear();
  directory_->namings.clear();
  for (NodeIndex index = 0; Node & node : directory_->nodes) {
    node.is_built_in = is_built_in(topology_, index);
    directory_->namings.push_back(naming_of(node));
    for (const PortRef port : topology_.sockets(index++, 0)) {
      if (topology_.is_endport(port)) directory_->endports.push_back(port);
    }
  }
  return std::move(topology_);
}

}  // namespace weft::fabric
