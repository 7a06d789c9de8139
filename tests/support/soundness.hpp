#pragma once

// Judges a simulated fabric by what its devices hold, not by what its manager believes.

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "weft/base/text.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::test {

/// The links that carry traffic, and the nodes on them.
inline fabric::Topology active_topology(const sim::Network& network) {
  fabric::TopologyBuilder builder(network.topology());
  for (fabric::NodeIndex node = 0; node < builder.draft().nodes().size(); ++node) {
    for (PortNumber number = 1; number <= builder.draft().node(node).port_count; ++number) {
      if (network.port_info({node, number}).state() != wire::PortState::active) {
        builder.disconnect({node, number});
      }
    }
  }
  return std::move(builder).build();
}

/// The endports that a packet from `start` could reach.
inline std::set<fabric::PortRef> endports_joined_to(const fabric::Topology& topology,
                                                    fabric::PortRef start) {
  std::set<fabric::PortRef> joined{start};
  for (std::vector queue{start}; !queue.empty();) {
    const fabric::PortRef at = queue.back();
    queue.pop_back();
    for (PortNumber number = 1; number <= topology.node(at.node).port_count; ++number) {
      fabric::PortRef far = topology.port({at.node, number}).peer;
      if (!far || (at.number != 0 && at.number != number)) continue;
      if (topology.node(far.node).is_switch()) far.number = 0;
      if (joined.insert(far).second) queue.push_back(far);
    }
  }
  return joined;
}

/// The part of a topology that is joined to one port, as a topology of its own.
struct Island {
  Island(const fabric::Topology& whole, fabric::PortRef start)
      : endports(endports_joined_to(whole, start)) {
    fabric::TopologyBuilder builder;
    std::map<fabric::NodeIndex, fabric::NodeIndex> own_index;
    for (const fabric::PortRef endport : endports) {
      if (own_index.contains(endport.node)) continue;
      own_index[endport.node] = builder.add_node(whole.node(endport.node));
      origins.push_back(endport.node);
    }
    for (const fabric::PortRef endport : endports) {
      for (PortNumber number = 0; number <= whole.node(endport.node).port_count; ++number) {
        if (endport.number != 0 && endport.number != number) continue;
        fabric::Port& port = builder.port({own_index[endport.node], number}) =
            whole.port({endport.node, number});
        if (port.peer) port.peer.node = own_index[port.peer.node];
      }
    }
    topology = std::move(builder).build();
  }

  std::set<fabric::PortRef> endports;      // as numbered in the whole
  std::vector<fabric::NodeIndex> origins;  // of each node of the island
  fabric::Topology topology;
};

/// The SL-to-VL tables of the switches. `origin_of` gives the network's number for each node.
template <class OriginOf>
fabric::LaneMap lanes_in(const sim::Network& network, const fabric::Topology& topology,
                         OriginOf origin_of) {
  fabric::LaneMap lanes(topology);
  for (const fabric::NodeIndex node : topology.switches()) {
    const sim::Device& device = network.device(origin_of(node));
    for (const sim::DevicePort& out : device.ports) {
      for (const sim::DevicePort& in : device.ports) {
        lanes.table(topology.node(node).switch_index, in.number, out.number) =
            out.sl_to_vl(in.number);
      }
    }
  }
  return lanes;
}

/// Judges the routes among the Active ports around `start`.
inline verify::Verdict judge_routes(const sim::Network& network, fabric::PortRef start) {
  const Island island(active_topology(network), start);
  fabric::ForwardingTables tables(island.topology.switches().size(), island.topology.top_lid());
  for (const fabric::NodeIndex node : island.topology.switches()) {
    const auto row = tables.mutable_row(island.topology.node(node).switch_index);
    for (std::size_t lid = 1; lid <= tables.top_lid().value; ++lid) {
      row[lid] = network.device(island.origins[node]).output_port(Lid(lid));
    }
  }
  return verify::verify_routes(island.topology, tables,
                               lanes_in(network, island.topology, [&](fabric::NodeIndex node) {
                                 return island.origins[node];
                               }));
}

inline testing::AssertionResult routes_are_sound(const sim::Network& network,
                                                 fabric::PortRef start) {
  const verify::Verdict verdict = judge_routes(network, start);
  return verdict.safe() ? testing::AssertionSuccess()
                        : testing::AssertionFailure() << summary(verdict);
}

/// Whether every link that is joined to `manager` is Active and agreed on, every endport knows
/// that manager, and the routes are sound.
inline testing::AssertionResult is_up(const sim::Network& network, fabric::PortRef manager) {
  const fabric::Topology topology = network.topology();
  for (const fabric::PortRef endport : endports_joined_to(topology, manager)) {
    if (network.port_info(endport).master_sm_lid() != network.port_info(manager).lid()) {
      return testing::AssertionFailure() << topology.name(endport) << " has another manager";
    }
    for (PortNumber number = 1; number <= topology.node(endport.node).port_count; ++number) {
      const fabric::PortRef near{endport.node, number};
      if (!topology.port(near).peer || (endport.number != 0 && endport != near)) continue;
      const wire::PortInfo& a = network.port_info(near);
      const wire::PortInfo& b = network.port_info(topology.port(near).peer);
      if (a.state() != wire::PortState::active || a.neighbor_mtu() != b.neighbor_mtu() ||
          a.operational_vls() != b.operational_vls()) {
        return testing::AssertionFailure() << topology.name(near) << " is " << name_of(a.state())
                                           << ", or at odds with its peer";
      }
    }
  }
  return routes_are_sound(network, manager);
}

inline std::map<fabric::PortRef, Lid> lids_in(const sim::Network& network) {
  std::map<fabric::PortRef, Lid> lids;
  for (const fabric::PortRef endport : network.initial_topology().endports()) {
    lids[endport] = network.port_info(endport).lid();
  }
  return lids;
}

}  // namespace weft::test
