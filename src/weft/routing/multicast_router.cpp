#include "weft/routing/multicast_router.hpp"

#include <algorithm>
#include <cassert>
#include <limits>
#include <map>
#include <queue>
#include <set>

namespace weft::routing {
namespace {

/// Grows the tree of one MLID after another. A tree is the uplink, if any, of each of its switches;
/// a switch with none is the top of a part, and a finished tree has one part.
class TreeGrower {
 public:
  TreeGrower(const Topology& topology, std::span<const Guid> order,
             const fabric::MulticastTrees& present, const MulticastLimits& limits)
      : topology_(topology),
        limits_(limits),
        switches_(topology.switches().size()),
        port_load_(topology.port_count()),
        from_trunk_(switches_.size()),
        from_part_(switches_.size()) {
    assert(order.size() == switches_.size());
    for (std::uint32_t rank = 0; rank < order.size(); ++rank) {
      at(topology.find(order[rank]).value()).rank = rank;
    }
    for (const auto& [mlid, ports] : present) {
      for (const PortRef port : ports) {
        if (goes_up(port)) add_load(port);
      }
    }
  }

  std::vector<PortRef> grow(Lid mlid, const fabric::Audience& audience,
                            std::span<const PortRef> present) {
    offset_ = fabric::multicast_offset(mlid);
    audience_ = &audience;
    present_ = present;
    shunned_.clear();
    pin_switches_below_frozen();
    for (;;) {
      if (!audience.receivers.empty()) link_terminals();
      const bool is_safe = !shun_leaking_switches();
      std::vector<PortRef> ports = list_ports();
      for (const NodeIndex node : terminals_) at(node).is_terminal = false;
      for (const NodeIndex node : linked_) at(node).uplink = 0;
      terminals_.clear();
      linked_.clear();
      if (is_safe) return ports;
    }
  }

 private:
  using Cost = std::uint64_t;
  static constexpr Cost kNever = std::numeric_limits<Cost>::max() / 2;
  // Load only chooses among equally short ways, and any detour beats an unfit link.
  static constexpr Cost kHop = Cost{1} << 32U;
  static constexpr Cost kUnfit = kHop << 12U;

  struct Switch {
    std::uint32_t rank = 0;
    std::uint32_t load = 0;
    PortNumber uplink = 0;
    bool is_terminal = false;
    // Set by trim().
    std::uint32_t trimmed_in = 0;
    std::uint32_t children = 0;
    NodeIndex child = fabric::kNone;
  };

  /// The cheapest ways up from the top of one part to the tops of others, by SwitchIndex.
  struct Ascent {
    struct Way {
      Cost cost = kNever;
      PortRef last_uplink;
    };

    explicit Ascent(std::size_t switches) : ways(switches) {}

    std::vector<Way> ways;
    std::vector<SwitchIndex> reached;
  };

  SwitchIndex index_of(NodeIndex node) const { return topology_.node(node).switch_index; }
  Switch& at(NodeIndex node) { return switches_[index_of(node)]; }
  PortRef peer(PortRef port) const { return topology_.port(port).peer; }
  NodeIndex parent(NodeIndex node) { return peer({node, at(node).uplink}).node; }

  NodeIndex top_of(NodeIndex node) {
    while (at(node).uplink != 0) node = parent(node);
    return node;
  }

  bool goes_up(PortRef port) {
    const PortRef far = peer(port);
    return far && topology_.node(far.node).is_switch() && at(far.node).rank < at(port.node).rank;
  }

  bool is_writable(NodeIndex node) const {
    return limits_.writable.empty() || offset_ < limits_.writable[index_of(node)];
  }
  bool is_present(PortRef port) const { return std::ranges::binary_search(present_, port); }
  bool may_go_up(PortRef port) {
    const auto pinned = pinned_.find(port.node);
    return goes_up(port) && can_have(port) && can_have(peer(port)) &&
           (pinned == pinned_.end() || pinned->second == port.number);
  }
  bool can_have(PortRef port) const {
    return is_writable(port.node) || (is_present(port) && !shunned_.contains(port.node));
  }
  bool is_branch(PortRef port) {
    return at(port.node).uplink == port.number || at(peer(port).node).uplink == peer(port).number;
  }

  void link_terminals() {
    for (const PortRef port : audience_->receivers) add_terminal(port.node);
    for (const PortRef port : audience_->senders) add_terminal(port.node);
    keep_uplinks();
    const std::vector<NodeIndex> tops = trim();
    if (tops.size() <= 1) return;
    join(tops);
    trim();
  }

  /// A switch that cannot be written to sends a copy over every link in its table. What it sends
  /// down must not go up again by another way, so the switch below has that uplink or none.
  void pin_switches_below_frozen() {
    pinned_.clear();
    for (const PortRef port : present_) {
      if (is_writable(port.node) || !peer(port) || !topology_.node(peer(port).node).is_switch() ||
          !goes_up(peer(port)))
        continue;
      const auto [pinned, is_new] = pinned_.emplace(peer(port).node, peer(port).number);
      if (!is_new) pinned->second = 0;
    }
  }

  /// And if it sends a copy by any other link that is no branch of the tree, nothing may
  /// enter it. Returns whether there is a new such switch.
  bool shun_leaking_switches() {
    std::set<NodeIndex> entered;
    std::set<NodeIndex> leaking;
    for (const PortRef port : present_) {
      if (is_writable(port.node)) continue;
      if (std::ranges::binary_search(limits_.leaks, port)) leaking.insert(port.node);
      const PortRef far = peer(port);
      if (!far || !topology_.node(far.node).is_switch()) continue;
      if (is_branch(port)) {
        entered.insert(port.node);
      } else if (!goes_up(far) || !is_writable(far.node)) {
        leaking.insert(port.node);
      }
    }
    const std::size_t before = shunned_.size();
    std::ranges::set_intersection(entered, leaking, std::inserter(shunned_, shunned_.end()));
    return shunned_.size() != before;
  }

  void add_load(PortRef uplink) {
    ++port_load_[topology_.index_of(uplink)];
    ++at(peer(uplink).node).load;
  }

  void add_terminal(NodeIndex node) {
    if (!std::exchange(at(node).is_terminal, true)) terminals_.push_back(node);
  }

  void link(PortRef uplink) {
    linked_.push_back(uplink.node);
    at(uplink.node).uplink = uplink.number;
  }

  /// One that the far end lacks is worth keeping too: that switch may have rebooted.
  void keep_uplinks() {
    for (const PortRef port : present_) {
      if (!may_go_up(port)) continue;
      const PortNumber other = at(port.node).uplink;
      if (other == 0 || !is_present(peer({port.node, other}))) link(port);
    }
  }

  /// Drops the links that join no terminals, and returns the top of each part.
  std::vector<NodeIndex> trim() {
    ++trims_;
    const auto first_visit = [&](NodeIndex node) {
      if (std::exchange(at(node).trimmed_in, trims_) == trims_) return false;
      at(node).children = 0;
      return true;
    };
    std::vector<NodeIndex> tops;
    for (NodeIndex node : terminals_) {
      for (bool is_new = first_visit(node); is_new; node = parent(node)) {
        if (at(node).uplink == 0) {
          tops.push_back(node);
          break;
        }
        is_new = first_visit(parent(node));
        ++at(parent(node)).children;
        at(parent(node)).child = node;
      }
    }
    for (const NodeIndex node : linked_) {
      if (at(node).trimmed_in != trims_) at(node).uplink = 0;
    }
    for (NodeIndex& top : tops) {
      while (!at(top).is_terminal && at(top).children == 1) {
        top = at(top).child;
        at(top).uplink = 0;
      }
    }
    return tops;
  }

  /// Parts stay apart only on different islands, or behind switches that cannot be written to.
  void join(std::vector<NodeIndex> tops) {
    std::ranges::sort(tops, {}, [&](NodeIndex node) { return at(node).rank; });
    while (tops.size() > 1) {
      std::vector<NodeIndex> left_over;
      NodeIndex trunk = tops.front();
      ascend(trunk, from_trunk_, nullptr);
      for (const NodeIndex part : tops) {
        if (top_of(part) == trunk) continue;
        const NodeIndex meeting = ascend(top_of(part), from_part_, &from_trunk_);
        if (meeting == fabric::kNone) {
          left_over.push_back(part);
          continue;
        }
        follow(from_part_, meeting);
        if (meeting == trunk) continue;
        follow(from_trunk_, meeting);
        trunk = meeting;
        ascend(trunk, from_trunk_, nullptr);
      }
      for (NodeIndex& part : left_over) part = top_of(part);
      std::erase(left_over, trunk);
      tops = std::move(left_over);
    }
  }

  Cost cost_of(PortRef uplink) {
    const fabric::PortIndex index = topology_.index_of(uplink);
    const double mbps = topology_.port(uplink).rate.nominal_gbps() * 1000;
    const bool is_unfit = (mbps != 0 && mbps < audience_->mbps) ||
                          (!limits_.mtus.empty() && limits_.mtus[index] < audience_->mtu);
    return (is_unfit ? kUnfit : kHop) + port_load_[index] + at(peer(uplink).node).load;
  }

  /// Dijkstra's search, in which entering a part leads to its top for nothing. Returns where this
  /// ascent and `other` meet most cheaply; without one, it finds every way.
  NodeIndex ascend(NodeIndex start, Ascent& ascent, const Ascent* other) {
    for (const SwitchIndex index : ascent.reached) ascent.ways[index] = {};
    ascent.reached.clear();
    using Entry = std::pair<Cost, NodeIndex>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    Entry best(kNever, fabric::kNone);
    const auto reach = [&](NodeIndex node, Cost cost, PortRef uplink) {
      const SwitchIndex index = index_of(node);
      if (cost >= ascent.ways[index].cost) return;
      ascent.ways[index] = {cost, uplink};
      ascent.reached.push_back(index);
      queue.emplace(cost, node);
      if (other != nullptr && cost + other->ways[index].cost < best.first) {
        best = {cost + other->ways[index].cost, node};
      }
    };
    reach(start, 0, {});
    while (!queue.empty() && queue.top().first + kHop < best.first) {
      const auto [cost, node] = queue.top();
      queue.pop();
      if (cost > ascent.ways[index_of(node)].cost) continue;
      for (unsigned number = 1; number <= topology_.node(node).port_count; ++number) {
        const PortRef port{node, static_cast<PortNumber>(number)};
        if (!may_go_up(port)) continue;
        reach(top_of(peer(port).node), cost + cost_of(port), port);
      }
    }
    return best.second;
  }

  void follow(const Ascent& ascent, NodeIndex end) {
    while (const PortRef uplink = ascent.ways[index_of(end)].last_uplink) {
      link(uplink);
      add_load(uplink);
      end = uplink.node;
    }
  }

  std::vector<PortRef> list_ports() {
    std::vector<PortRef> ports = audience_->receivers;
    for (const NodeIndex node : linked_) {
      const PortRef uplink{node, at(node).uplink};
      if (uplink.number != 0) ports.insert(ports.end(), {uplink, peer(uplink)});
    }
    // A bit that points back at a frozen switch drops what comes from there. It is kept to tell a
    // later manager, which cannot read that switch, that packets come out of it here.
    for (const auto& [node, uplink] : pinned_) {
      if (is_present({node, uplink}) && uplink != 0 &&
          std::ranges::count(ports, node, &PortRef::node) == 0)
        ports.push_back({node, uplink});
    }
    std::erase_if(ports, [&](PortRef port) { return !is_writable(port.node); });
    for (const PortRef port : present_) {
      if (!is_writable(port.node)) ports.push_back(port);
    }
    std::ranges::sort(ports);
    ports.erase(std::unique(ports.begin(), ports.end()), ports.end());
    return ports;
  }

  const Topology& topology_;
  const MulticastLimits& limits_;
  std::vector<Switch> switches_;
  std::vector<std::uint32_t> port_load_;
  Ascent from_trunk_;
  Ascent from_part_;
  std::uint32_t trims_ = 0;

  // The tree in hand.
  std::size_t offset_ = 0;
  const fabric::Audience* audience_ = nullptr;
  std::span<const PortRef> present_;
  std::set<NodeIndex> shunned_;
  std::map<NodeIndex, PortNumber> pinned_;
  std::vector<NodeIndex> terminals_;
  std::vector<NodeIndex> linked_;  // all that have, or had, an uplink
};

}  // namespace

fabric::MulticastTrees route_multicast(const Topology& topology, std::span<const Guid> order,
                                       const fabric::Audiences& audiences,
                                       const fabric::MulticastTrees& present,
                                       const MulticastLimits& limits) {
  TreeGrower grower(topology, order, present, limits);
  fabric::MulticastTrees trees;
  for (const auto& [mlid, audience] : audiences) {
    const auto old = present.find(mlid);
    trees[mlid] = grower.grow(mlid, audience,
                              old == present.end() ? std::span<const PortRef>() : old->second);
  }
  const fabric::Audience nobody;
  for (const auto& [mlid, ports] : present) {
    if (!audiences.contains(mlid)) trees[mlid] = grower.grow(mlid, nobody, ports);
  }
  std::erase_if(trees, [](const auto& tree) { return tree.second.empty(); });
  return trees;
}

}  // namespace weft::routing
