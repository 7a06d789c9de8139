#include "weft/sm/plan/usable_cabling.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "weft/sm/plan/islands.hpp"

namespace weft::sm {
namespace {

/// Cuts the cables that `places` stand for, and returns one end of each. A switch that is left
/// out keeps its own hosts, which can still talk to each other.
std::vector<PortRef> cut_cables(fabric::TopologyBuilder& builder, const std::set<Place>& places,
                                const std::set<Place>& except = {}) {
  const Topology& topology = builder.draft();
  std::vector<PortRef> cut;
  for (const auto& [guid, number] : places) {
    const auto node = topology.find(guid);
    if (!node) continue;
    for (const PortRef end : topology.sockets(*node)) {
      const PortRef far = topology.port(end).peer;
      if (!far || (number == 0 ? !topology.node(far.node).is_switch() : end.number != number) ||
          except.contains({guid, end.number}))
        continue;
      builder.disconnect(cut.emplace_back(end));
    }
  }
  return cut;
}

/// The capacity that damping may take from each switch: a quarter of that of its links to other
/// switches, or one cable if that is no more than half.
class DampingAllowance {
 public:
  explicit DampingAllowance(const Topology& topology) : topology_(topology) {}

  /// Counts the cable against both its switches, if neither has lost its share.
  bool take(PortRef near) {
    const double gbps = capacity_of(topology_.port(near));
    const std::array ends{&account_of(near.node), &account_of(topology_.port(near).peer.node)};
    for (const Account* end : ends) {
      if (end->taken + gbps > end->whole / (end->taken == 0 ? 2 : 4)) return false;
    }
    for (Account* end : ends) end->taken += gbps;
    return true;
  }

 private:
  struct Account {
    double whole = 0;
    double taken = 0;
  };

  static double capacity_of(const fabric::Port& port) {
    return std::max(port.rate.data_gbps(), 1.0);
  }

  Account& account_of(NodeIndex node) {
    const auto [entry, is_new] = accounts_.try_emplace(node);
    for (const fabric::Port& port : topology_.ports(node)) {
      if (is_new && port.peer && topology_.node(port.peer.node).is_switch())
        entry->second.whole += capacity_of(port);
    }
    return entry->second;
  }

  const Topology& topology_;
  std::map<NodeIndex, Account> accounts_;
};

std::set<Place> damped_cables(const Topology& topology, std::span<const Place> unstable) {
  DampingAllowance allowance(topology);
  std::set<Place> damped;
  for (const Place& cable : unstable) {
    const PortRef end = topology.find(cable);
    if (end && topology.is_trunk(end) && allowance.take(end)) damped.insert(cable);
  }
  return damped;
}

}  // namespace

Topology usable_cabling(const Topology& topology, const Exclusions& exclusions,
                        const Silence& silence) {
  if (exclusions.barred.empty() && exclusions.avoided.empty() && exclusions.unstable.empty())
    return topology;
  fabric::TopologyBuilder builder(topology);
  cut_cables(builder, exclusions.barred);
  std::vector<PortRef> spare = cut_cables(builder, exclusions.avoided, silence.held_cables);
  const std::set<Place> damped = damped_cables(builder.draft(), exclusions.unstable);
  std::ranges::copy(cut_cables(builder, damped, silence.held_cables), std::back_inserter(spare));
  // A drained leaf must not reach the rest through a drained spine while it has another uplink.
  std::ranges::stable_sort(spare, {}, [&](PortRef near) {
    const PortRef far = topology.port(near).peer;
    return std::ranges::count_if(
        std::array{near, far, PortRef{near.node, 0}, PortRef{far.node, 0}}, [&](PortRef part) {
          return exclusions.avoided.contains(fabric::place_of(topology, part));
        });
  });
  const auto is_silent = [&](PortRef near) {
    return silence.switches.contains(near.node) ||
           silence.switches.contains(topology.port(near).peer.node);
  };
  const auto reconnect = [&](bool silent_ones) {
    Islands islands(builder.draft(), silent_ones ? std::set<NodeIndex>() : silence.switches);
    for (const PortRef near : spare) {
      const fabric::Port& port = topology.port(near);
      if (is_silent(near) == silent_ones && islands.join(near, port.peer))
        builder.connect(near, port.peer, port.rate);
    }
  };
  reconnect(false);
  if (!silence.switches.empty()) reconnect(true);
  return std::move(builder).build();
}

Topology with_abandoned_trunks(const Plan& plan, const discover::Snapshot& snapshot) {
  fabric::TopologyBuilder builder(*plan.topology);
  for (const PortRef near : plan.unplanned_links) {
    const PortRef far = snapshot.topology.port(near).peer;
    // One Active end is enough, whichever it is.
    if (snapshot.topology.is_trunk(near) && !builder.draft().port(near).peer &&
        plan.managed[near.node] && plan.managed[far.node])
      builder.connect(near, far);
  }
  return std::move(builder).build();
}

bool same_routing_problem(const Topology& a, const Topology& b) {
  const auto same_node = [](const fabric::Node& x, const fabric::Node& y) {
    return x.guid == y.guid && x.type == y.type && x.port_count == y.port_count;
  };
  const auto same_port = [](const fabric::Port& x, const fabric::Port& y) {
    return x.peer == y.peer && x.lid == y.lid && x.lmc == y.lmc && (!x.peer || x.rate == y.rate);
  };
  if (!std::ranges::equal(a.nodes(), b.nodes(), same_node) ||
      !std::ranges::equal(a.absent_hosts(), b.absent_hosts()))
    return false;
  for (NodeIndex node = 0; node < a.nodes().size(); ++node) {
    if (!std::ranges::equal(a.ports(node), b.ports(node), same_port)) return false;
  }
  return true;
}

}  // namespace weft::sm
