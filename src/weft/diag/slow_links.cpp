#include "weft/diag/slow_links.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "weft/base/text.hpp"
#include "weft/diag/split_ports.hpp"

namespace weft::diag {
namespace {

using fabric::Node;
using wire::LinkRate;

/// How many links of one group run at each rate.
class RateTally {
 public:
  using Count = std::pair<LinkRate, std::size_t>;

  void add(LinkRate rate) {
    ++links_;
    const auto known = std::ranges::find(counts_, rate, &Count::first);
    ++(known != counts_.end() ? *known : counts_.emplace_back(rate, 0)).second;
  }

  std::size_t links() const { return links_; }

  /// The most common rate; of two as common, the faster.
  Count usual() const {
    return std::ranges::max(counts_, {}, [](const Count& count) {
      return std::pair(count.second, count.first.data_gbps());
    });
  }

 private:
  std::vector<Count> counts_;
  std::size_t links_ = 0;
};

enum class Role : std::uint8_t { switch_node, host, aggregation_node };
using Model = std::tuple<Role, std::uint32_t, std::uint16_t>;

Role role_of(const Node& node) {
  if (node.is_switch()) return Role::switch_node;
  return node.is_host() ? Role::host : Role::aggregation_node;
}

Model model_of(const Node& node) { return {role_of(node), node.vendor_id, node.device_id}; }

/// The links of a fabric, in groups of peers from the closest to the loosest.
class PeerGroups {
 public:
  explicit PeerGroups(const Topology& topology) : topology_(topology) {}

  void add(PortRef end) {
    const fabric::Port& port = topology_.port(end);
    const Model far = model_of(topology_.node(port.peer.node));
    on_switch_[{end.node, far}].add(port.rate);
    if (is_second_end(end)) return;
    by_models_[models_of(end)].add(port.rate);
    by_role_[std::get<Role>(far)].add(port.rate);
  }

  /// A link between switches is seen from both.
  bool is_second_end(PortRef end) const {
    const PortRef far = topology_.port(end).peer;
    return topology_.node(far.node).is_switch() && far < end;
  }

  std::optional<SlowLink> judge(PortRef end) const {
    const fabric::Port& port = topology_.port(end);
    const Node& far = topology_.node(port.peer.node);
    const RateTally* peers = &on_switch_.at({end.node, model_of(far)});
    const RateTally& all = by_models_.at(models_of(end));
    // A whole switch may have the wrong cables. If a file names no models, it may as well have
    // older adapters; but those would not be narrower.
    const bool is_comparable =
        far.device_id != 0 || lanes_in(port.rate.width) < lanes_in(all.usual().first.width);
    const bool is_outvoted = is_comparable && 3 * all.usual().second >= 2 * all.links() &&
                             all.usual().first.data_gbps() > peers->usual().first.data_gbps();
    if (peers->links() == 1 || is_outvoted) peers = &all;
    const bool is_unique = peers->links() == 1;
    if (is_unique) peers = &by_role_.at(role_of(far));

    const auto [usual, count] = peers->usual();
    if (port.rate.data_gbps() >= usual.data_gbps()) return std::nullopt;
    if (is_unique && lanes_in(port.rate.width) >= lanes_in(usual.width)) return std::nullopt;
    return SlowLink{end, usual, count};
  }

 private:
  std::pair<Model, Model> models_of(PortRef end) const {
    const Model near = model_of(topology_.node(end.node));
    const Model far = model_of(topology_.node(topology_.port(end).peer.node));
    return {std::min(near, far), std::max(near, far)};
  }

  const Topology& topology_;
  std::map<std::pair<NodeIndex, Model>, RateTally> on_switch_;
  std::map<std::pair<Model, Model>, RateTally> by_models_;
  std::map<Role, RateTally> by_role_;
};

}  // namespace

std::vector<SlowLink> find_slow_links(const Topology& topology) {
  std::vector<PortRef> ends;
  PeerGroups groups(topology);
  PeerGroups split_groups(topology);
  for (const NodeIndex node : topology.switches()) {
    for (const PortRef end : topology.sockets(node)) {
      const fabric::Port& port = topology.port(end);
      if (!port.peer || port.rate.data_gbps() == 0) continue;
      groups.add(ends.emplace_back(end));
      if (is_split_link(topology, end)) split_groups.add(end);
    }
  }
  std::vector<SlowLink> slow;
  for (const PortRef end : ends) {
    const PeerGroups& peers = is_split_link(topology, end) ? split_groups : groups;
    const std::optional<SlowLink> link = peers.judge(end);
    if (!link || (peers.is_second_end(end) && peers.judge(topology.port(end).peer))) continue;
    slow.push_back(*link);
  }
  return slow;
}

std::string with_gbps(wire::LinkRate rate) {
  return fmt::format("{} ({:g} Gb/s)", to_string(rate), rate.nominal_gbps());
}

}  // namespace weft::diag
