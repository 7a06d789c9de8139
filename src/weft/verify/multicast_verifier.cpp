#include "weft/verify/multicast_verifier.hpp"

#include <algorithm>
#include <span>

namespace weft::verify {
namespace {

/// The entries of one MLID after another, as packets meet them.
class Entries {
 public:
  Entries(const Topology& topology, const SwitchGraph& graph)
      : topology_(topology), graph_(graph), ranges_(graph.switch_count()) {}

  void select(std::span<const PortRef> ports) {
    for (const PortRef port : ports_) range_of(port.node) = {};
    ports_ = ports;
    for (std::uint32_t i = 0; i < ports.size(); ++i) {
      Range& range = range_of(ports[i].node);
      if (range.end == 0) range.first = i;
      range.end = i + 1;
    }
  }

  /// Calls `visit` with the place in the selected ports of each copy of a packet that enters a
  /// switch by `entry`.
  template <class Visit>
  void for_each_copy(PortRef entry, Visit visit) const {
    const Range range = ranges_[index_of(entry.node)];
    for (std::uint32_t i = range.first; i < range.end; ++i) {
      if (ports_[i] != entry) visit(i);
    }
  }

  /// The same for a packet that has left by the port at place `from`, and its copies on trunks.
  template <class Visit>
  void for_each_next_trunk(std::uint32_t from, Visit visit) const {
    const PortRef entry = far_end(ports_[from]);
    if (!entry) return;
    for_each_copy(entry, [&](std::uint32_t to) {
      if (far_end(ports_[to])) visit(to);
    });
  }

  /// None unless the port leads to a switch.
  PortRef far_end(PortRef port) const {
    return graph_.far_switch(channel(port)) == fabric::kNone ? PortRef()
                                                             : topology_.port(port).peer;
  }

  bool leads_to_endport(PortRef port) const {
    return port.number == 0 || (topology_.port(port).peer && !far_end(port));
  }

  bool has(PortRef port) const { return std::ranges::binary_search(ports_, port); }
  std::span<const PortRef> ports() const { return ports_; }
  std::size_t switch_count() const { return ranges_.size(); }
  SwitchIndex index_of(NodeIndex node) const { return topology_.node(node).switch_index; }
  Channel channel(PortRef port) const { return graph_.channel(index_of(port.node), port.number); }
  std::uint32_t island(PortRef port) const { return graph_.island_of(index_of(port.node)); }

 private:
  struct Range {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  Range& range_of(NodeIndex node) { return ranges_[index_of(node)]; }

  const Topology& topology_;
  const SwitchGraph& graph_;
  std::span<const PortRef> ports_;
  std::vector<Range> ranges_;
};

/// Calls `visit` with the places of the two trunk ports of each turn.
template <class Visit>
void for_each_multicast_turn(const Entries& entries, Visit visit) {
  for (std::uint32_t from = 0; from < entries.ports().size(); ++from) {
    entries.for_each_next_trunk(from, [&](std::uint32_t to) { visit(from, to); });
  }
}

void add_multicast_waits(const Entries& entries, Lid mlid, LaneWaits& waits) {
  const auto channel = [&](std::uint32_t place) { return entries.channel(entries.ports()[place]); };
  for_each_multicast_turn(entries, [&](std::uint32_t from, std::uint32_t to) {
    waits.add_entering(channel(from), channel(to), mlid);
    entries.for_each_next_trunk(to, [&](std::uint32_t next) {
      waits.add_passing(channel(from), channel(to), channel(next), mlid);
    });
  });
}

/// Takes away ports that nothing feeds until none is left, or only those fed by a cycle.
bool has_forwarding_loop(const Entries& entries) {
  std::vector<std::uint32_t> feeders(entries.ports().size());
  for_each_multicast_turn(entries, [&](std::uint32_t, std::uint32_t to) { ++feeders[to]; });
  std::vector<std::uint32_t> unfed;
  for (std::uint32_t i = 0; i < feeders.size(); ++i) {
    if (feeders[i] == 0) unfed.push_back(i);
  }
  for (std::size_t done = 0; done < unfed.size(); ++done) {
    entries.for_each_next_trunk(unfed[done], [&](std::uint32_t to) {
      if (--feeders[to] == 0) unfed.push_back(to);
    });
  }
  return unfed.size() < feeders.size();
}

/// How many copies of a packet from an endport on `start` leave by each port: 0, 1, or 2 for more.
std::vector<std::uint8_t> flood_from(const Entries& entries, NodeIndex start) {
  std::vector<std::uint8_t> copies(entries.ports().size());
  std::vector<PortRef> waiting{{start, fabric::kNoRoute}};
  while (!waiting.empty()) {
    const PortRef entry = waiting.back();
    waiting.pop_back();
    entries.for_each_copy(entry, [&](std::uint32_t out) {
      if (copies[out] == 2) return;
      ++copies[out];
      if (const PortRef far = entries.far_end(entries.ports()[out])) waiting.push_back(far);
    });
  }
  return copies;
}

/// Where every trunk is set at both ends, a flood is the same from each switch that it reaches.
bool is_mutual(const Entries& entries) {
  return std::ranges::all_of(entries.ports(), [&](PortRef port) {
    const PortRef far = entries.far_end(port);
    return !far || entries.has(far);
  });
}

void judge_deliveries(const Entries& entries, Lid mlid, const fabric::Audience& audience,
                      bool floods_agree, MulticastVerdict& verdict) {
  const std::span<const PortRef> ports = entries.ports();
  std::vector<PortRef> sources = audience.receivers;
  sources.insert(sources.end(), audience.senders.begin(), audience.senders.end());
  std::vector<bool> judged(entries.switch_count());
  for (const PortRef source : sources) {
    if (judged[entries.index_of(source.node)]) continue;
    judged[entries.index_of(source.node)] = true;
    const std::vector<std::uint8_t> copies = flood_from(entries, source.node);
    std::vector<PortRef> reached;
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (copies[i] == 0) continue;
      if (floods_agree) judged[entries.index_of(ports[i].node)] = true;
      if (!entries.leads_to_endport(ports[i])) continue;
      reached.push_back(ports[i]);
      if (!std::ranges::binary_search(audience.receivers, ports[i])) {
        verdict.strays.push_back({mlid, ports[i]});
      } else if (copies[i] > 1) {
        verdict.repeated.push_back({mlid, ports[i]});
      }
    }
    std::vector<PortRef> missed;
    std::ranges::set_difference(audience.receivers, reached, std::back_inserter(missed));
    for (const PortRef port : missed) {
      if (entries.island(port) == entries.island(source)) verdict.missed.push_back({mlid, port});
    }
  }
}

void drop_repeats(std::vector<Misdelivery>& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

bool takes_a_turn_of(const std::vector<PortRef>& cycle, std::span<const PortRef> ports,
                     const Topology& topology) {
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const PortRef next = cycle[(i + 1) % cycle.size()];
    if (next != topology.port(cycle[i]).peer && std::ranges::binary_search(ports, cycle[i]) &&
        std::ranges::binary_search(ports, next)) {
      return true;
    }
  }
  return false;
}

}  // namespace

MulticastVerifier::MulticastVerifier(const Topology& topology, const ForwardingTables& tables,
                                     fabric::LaneMap lanes)
    : graph_(topology, Lid()), unicast_turns_(graph_), lanes_(std::move(lanes)) {
  if (!lanes_.empty()) {
    unicast_waits_.emplace(topology, graph_, lanes_).add_routes(tables, false);
    return;
  }
  unicast_turns_.add_entries(tables);
}

MulticastVerdict MulticastVerifier::judge(const Topology& topology,
                                          const fabric::MulticastTrees& trees,
                                          const fabric::Audiences& audiences) const {
  MulticastVerdict verdict;
  Turns turns = unicast_turns_;
  std::optional<LaneWaits> waits = unicast_waits_;
  Entries entries(topology, graph_);
  for (const auto& tree : trees) {
    const std::vector<PortRef>& ports = tree.second;
    entries.select(ports);
    for_each_multicast_turn(entries, [&](std::uint32_t from, std::uint32_t to) {
      turns.add(entries.channel(ports[from]), ports[to].number);
    });
    if (waits) add_multicast_waits(entries, tree.first, *waits);
    if (has_forwarding_loop(entries)) verdict.forwarding_loops.push_back(tree.first);
  }
  for (const auto& [mlid, audience] : audiences) {
    const auto tree = trees.find(mlid);
    entries.select(tree == trees.end() ? std::span<const PortRef>() : tree->second);
    const bool floods_agree =
        is_mutual(entries) && !std::ranges::binary_search(verdict.forwarding_loops, mlid);
    judge_deliveries(entries, mlid, audience, floods_agree, verdict);
  }
  for (auto* list : {&verdict.missed, &verdict.repeated, &verdict.strays}) drop_repeats(*list);

  if (waits) {
    for (const LoopHop& hop : waits->find_cycle()) verdict.credit_loop.push_back(hop.exit);
  } else {
    for (const Channel channel : turns.find_cycle())
      verdict.credit_loop.push_back(graph_.exit_of(channel, topology));
  }
  for (const auto& [mlid, ports] : trees) {
    if (takes_a_turn_of(verdict.credit_loop, ports, topology))
      verdict.on_credit_loop.push_back(mlid);
  }
  return verdict;
}

}  // namespace weft::verify
