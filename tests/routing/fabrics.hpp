#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string_view>
#include <vector>

#include "support/random_fabric.hpp"
#include "weft/base/parallel.hpp"
#include "weft/base/random.hpp"
#include "weft/fabric/shapes.hpp"
#include "weft/routing/router.hpp"
#include "weft/verify/quality.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::test {

using fabric::NodeIndex;
using fabric::PortRef;
using fabric::Topology;

/// Starting threads takes longer than routing a tiny fabric.
class Workers {
 public:
  explicit Workers(std::size_t count) { set_worker_count(count); }
  ~Workers() { set_worker_count(0); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
};

inline Topology shape(std::string_view text) {
  return numbered(fabric::generate_fabric(text).value());
}

inline Topology with_lmc(const Topology& topology, std::uint8_t lmc) {
  std::vector<Lid> lids;
  for (std::size_t nth = 1; nth <= topology.endports().size(); ++nth) lids.emplace_back(nth << lmc);
  return topology.with_lids(lids, lmc);
}

inline testing::AssertionResult is_safe(const Topology& topology, const routing::Routes& routes) {
  const verify::Verdict verdict = verify::verify_routes(topology, routes.tables, routes.lanes);
  return verdict.safe() ? testing::AssertionSuccess()
                        : testing::AssertionFailure() << verify::summary(verdict);
}

inline double bandwidth(const Topology& topology, const routing::Routes& routes) {
  return verify::measure_quality(topology, routes.tables).bandwidth;
}

struct Path {
  std::vector<PortRef> exits;
  PortRef end;  // the endport reached, if any

  friend bool operator==(const Path&, const Path&) = default;
};

inline Path follow(const Topology& topology, const fabric::ForwardingTables& tables, NodeIndex node,
                   Lid lid) {
  Path path;
  while (path.exits.size() <= topology.switches().size()) {
    const PortRef exit{node, tables.output_port(topology.node(node).switch_index, lid)};
    if (exit.number > topology.node(node).port_count) break;
    const PortRef peer = exit.number == 0 ? exit : topology.port(exit).peer;
    if (!peer) break;
    if (exit.number == 0 || !topology.node(peer.node).is_switch()) {
      path.end = peer;
      break;
    }
    path.exits.push_back(exit);
    node = peer.node;
  }
  return path;
}

inline std::vector<PortRef> host_ports(const Topology& topology) {
  std::vector<PortRef> hosts;
  for (const PortRef port : topology.endports()) {
    if (topology.node(port.node).is_host() && topology.attachment(port)) hosts.push_back(port);
  }
  return hosts;
}

/// One end of each cable between switches.
inline std::vector<PortRef> switch_cables(const Topology& topology) {
  std::vector<PortRef> ends;
  for (const NodeIndex node : topology.switches()) {
    for (unsigned number = 1; number <= topology.node(node).port_count; ++number) {
      const PortRef end{node, static_cast<PortNumber>(number)};
      const PortRef peer = topology.port(end).peer;
      if (peer && end < peer && topology.node(peer.node).is_switch()) ends.push_back(end);
    }
  }
  return ends;
}

inline Topology without_cable(const Topology& topology, PortRef end) {
  fabric::TopologyBuilder builder(topology);
  builder.disconnect(end);
  return std::move(builder).build();
}

/// Just these nodes, in this order, with the cables among them.
inline Topology with_nodes(const Topology& whole, const std::vector<NodeIndex>& nodes) {
  fabric::TopologyBuilder builder;
  std::vector<NodeIndex> renumbered(whole.nodes().size(), fabric::kNone);
  for (const NodeIndex old : nodes) {
    const NodeIndex node = renumbered[old] = builder.add_node(whole.node(old));
    for (unsigned number = 0; number <= whole.node(old).port_count; ++number) {
      const PortRef here{node, static_cast<PortNumber>(number)};
      const fabric::Port& port = whole.ports(old)[number];
      builder.port(here) = {port.guid, builder.port(here).peer, port.lid, port.lmc, port.rate};
      if (!port.peer || builder.port(here).peer || renumbered[port.peer.node] == fabric::kNone) {
        continue;
      }
      builder.connect(here, {renumbered[port.peer.node], port.peer.number}, port.rate);
    }
  }
  return std::move(builder).build();
}

inline std::vector<NodeIndex> shuffled_nodes(const Topology& topology, Random& random) {
  std::vector<NodeIndex> nodes(topology.nodes().size());
  std::iota(nodes.begin(), nodes.end(), 0);
  random.shuffle(nodes);
  return nodes;
}

/// Any state of a fabric: nodes and cables missing, a cable or a LID moved, the nodes renumbered.
inline Topology disturbed(const Topology& whole, Random& random) {
  fabric::TopologyBuilder builder(whole);
  std::vector<PortRef> cables = switch_cables(whole);
  random.shuffle(cables);
  cables.resize(std::min<std::size_t>(cables.size(), random.below(4)));
  for (const PortRef end : cables) builder.disconnect(end);
  if (cables.size() >= 2 && random.chance(0.3)) builder.connect(cables[0], cables[1]);
  if (random.chance(0.3)) {
    const auto any_endport = [&] {
      return whole.endports()[random.below(whole.endports().size())];
    };
    Lid& first = builder.port(any_endport()).lid;
    std::swap(first, builder.port(any_endport()).lid);
  }
  std::vector<NodeIndex> nodes = shuffled_nodes(whole, random);
  if (random.chance(0.5)) nodes.resize(nodes.size() - random.below(3));
  return with_nodes(std::move(builder).build(), nodes);
}

/// What Routes::load should be.
inline std::vector<std::uint32_t> counted_load(const Topology& topology,
                                               const fabric::ForwardingTables& tables) {
  std::vector<std::uint32_t> load(topology.port_count());
  const std::vector<PortRef> hosts = host_ports(topology);
  for (const PortRef from : hosts) {
    for (const PortRef to : hosts) {
      const fabric::Port& port = topology.port(to);
      for (unsigned offset = 0; offset < 1U << port.lmc; ++offset) {
        const Path path =
            follow(topology, tables, topology.attachment(from).node, Lid(port.lid.value + offset));
        for (const PortRef exit : path.exits) ++load[topology.index_of(exit)];
      }
    }
  }
  return load;
}

}  // namespace weft::test
