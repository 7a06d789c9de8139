#include "weft/diag/plan_comparison.hpp"

#include <tsl/robin_map.h>

#include <algorithm>
#include <array>
#include <map>

#include "weft/base/scanner.hpp"
#include "weft/diag/chart.hpp"
#include "weft/diag/slow_links.hpp"

namespace weft::diag {
namespace {

using Namesakes = std::vector<NodeIndex>;  // in order

/// Of a cable whose ends both fit more nodes than this, neither tells which the other is.
constexpr std::size_t kMostNamesakesTried = 64;

class NameIndex {
 public:
  NameIndex(const Topology& topology, const CablingPlan& plan) : topology_(topology) {
    whole_.reserve(topology.nodes().size());
    for (NodeIndex index = 0; index < topology.nodes().size(); ++index) {
      const fabric::Node& node = topology.node(index);
      whole_[plain_name(node.description)].push_back(index);
      if (short_name(node).size() != node.description.size())
        short_[plain_name(short_name(node))].push_back(index);
      by_guid_[node.guid] = {index};
    }
    for (const PortRef port : topology.endports())
      by_guid_.try_emplace(topology.port(port).guid, Namesakes{port.node});
    for (const CablingPlan::Cable& cable : plan.cables) {
      for (const CablingPlan::End* end : {&cable.from, &cable.to}) {
        if (!end->guid) continue;
        const auto known = planned_guids_.try_emplace(end->name, end->guid).first;
        if (known->second != end->guid) known.value() = Guid();
      }
    }
  }

  /// A dump goes by name too, so that a replaced device is no change. Where names are shared or
  /// have changed, as while a host boots, its GUIDs decide.
  const Namesakes& find(const CablingPlan::End& end) const {
    const std::string name = plain_name(end.name);
    const Namesakes* named = &at(whole_, name);
    if (named->empty()) named = &at(short_, name);
    const bool is_shared = end.guid && !planned_guids_.at(end.name);
    if (named->size() == 1 && !is_shared) return *named;
    const Namesakes& identified = at(by_guid_, end.guid ? end.guid : guid_in(name));
    return identified.empty() ? *named : identified;
  }

  /// False unless the node has that port.
  PortRef port_of(NodeIndex node, const CablingPlan::End& end) const {
    return end.port <= topology_.node(node).port_count ? PortRef{node, end.port} : PortRef();
  }

 private:
  static Guid guid_in(std::string_view name) {
    constexpr std::size_t kFewestDigits = 12;
    Scanner text(name);
    if (!text.take("s-")) text.take("h-");
    const Guid guid(text.hexadecimal().value_or(0));
    return text.at_end() && name.size() >= kFewestDigits ? guid : Guid();
  }

  template <class Key>
  const Namesakes& at(const tsl::robin_map<Key, Namesakes>& index, const Key& key) const {
    const auto found = index.find(key);
    return found != index.end() ? found->second : none_;
  }

  const Topology& topology_;
  tsl::robin_map<std::string, Namesakes> whole_;
  tsl::robin_map<std::string, Namesakes> short_;
  tsl::robin_map<Guid, Namesakes> by_guid_;
  tsl::robin_map<std::string_view, Guid> planned_guids_;  // zero for a name of several nodes
  Namesakes none_;
};

class Comparer {
 public:
  Comparer(const Topology& topology, const CablingPlan& plan,
           std::span<const DegradedLink> degraded)
      : topology_(topology), names_(topology, plan), is_planned_(topology.port_count()) {
    for (const DegradedLink& link : degraded) {
      if (!link.is_common) expected_rates_[link.end] = link.expected().nominal_gbps();
    }
  }

  void compare(const CablingPlan::Cable& cable) {
    const Namesakes& from = names_.find(cable.from);
    const Namesakes& to = names_.find(cable.to);
    const PortRef found = from.size() <= to.size()
                              ? find_cable(cable.from, from, cable.to, to)
                              : peer_of(find_cable(cable.to, to, cable.from, from));
    if (found && is_inside_switch(found)) return;
    Departure departure{Departure::Kind::missing, &cable, resolve(cable, cable.from, from),
                        resolve(cable, cable.to, to)};
    if (found) {
      departure = {Departure::Kind::slow, &cable, found, peer_of(found),
                   expected_rate(cable, found)};
    } else if (peer_of(departure.from) || peer_of(departure.to)) {
      departure.kind = Departure::Kind::miscabled;
    }
    for (const PortRef end : {departure.from, departure.to}) {
      if (end) is_planned_[topology_.index_of(end)] = true;
    }
    const double gbps = found ? topology_.port(found).rate.nominal_gbps() : 0;
    if (!found || (gbps != 0 && gbps < departure.expected_gbps))
      result_.departures.push_back(departure);
  }

  PlanComparison finish() && {
    for (const PortRef end : fabric::list_cables(topology_)) {
      if (!is_planned_[topology_.index_of(end)] && !is_planned_[topology_.index_of(peer_of(end))] &&
          !is_inside_switch(end))
        result_.departures.push_back({Departure::Kind::extra, nullptr, end, peer_of(end)});
    }
    std::ranges::stable_sort(result_.departures, {}, &Departure::kind);
    return std::move(result_);
  }

 private:
  PortRef peer_of(PortRef port) const { return port ? topology_.port(port).peer : PortRef(); }

  bool is_inside_switch(PortRef end) const {
    return topology_.node(end.node).is_built_in || topology_.node(peer_of(end).node).is_built_in;
  }

  /// The near end of a cable that fits both descriptions, or none.
  PortRef find_cable(const CablingPlan::End& near, const Namesakes& near_nodes,
                     const CablingPlan::End& far, const Namesakes& far_nodes) const {
    if (near_nodes.size() > kMostNamesakesTried) return {};
    for (const NodeIndex node : near_nodes) {
      const PortRef end = names_.port_of(node, near);
      const PortRef peer = peer_of(end);
      if (peer && peer.number == far.port && std::ranges::binary_search(far_nodes, peer.node))
        return end;
    }
    return {};
  }

  PortRef resolve(const CablingPlan::Cable& cable, const CablingPlan::End& end,
                  const Namesakes& nodes) {
    const PortRef port = nodes.size() == 1 ? names_.port_of(nodes.front(), end) : PortRef();
    if (!port && cable.line != 0) result_.doubts.push_back({&cable, &end, nodes.size()});
    return port;
  }

  double expected_rate(const CablingPlan::Cable& cable, PortRef end) const {
    if (cable.gbps != 0) return cable.gbps;
    const auto slow = expected_rates_.find(first_end(topology_, end, peer_of(end)));
    return slow != expected_rates_.end() ? slow->second : 0;
  }

  const Topology& topology_;
  NameIndex names_;
  std::map<PortRef, double> expected_rates_;
  std::vector<bool> is_planned_;  // by PortIndex
  PlanComparison result_;
};

std::string name_planned(const Topology& topology, PortRef port, const CablingPlan::End& end) {
  return port ? topology.name(port) : fmt::format("{} port {}", end.name, end.port);
}

std::string describe_instead(const Topology& topology, const Departure& departure) {
  std::string text;
  for (const PortRef end : {departure.from, departure.to}) {
    if (!end || !topology.port(end).peer) continue;
    text += fmt::format("{}{} leads to {}", text.empty() ? "" : ", and ", topology.name(end),
                        topology.name(topology.port(end).peer));
  }
  return text;
}

}  // namespace

PlanComparison compare_with_plan(const Topology& topology, const CablingPlan& plan,
                                 std::span<const DegradedLink> degraded) {
  Comparer comparer(topology, plan, degraded);
  for (const CablingPlan::Cable& cable : plan.cables) comparer.compare(cable);
  return std::move(comparer).finish();
}

std::string_view name_of(Departure::Kind kind) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"missing", "extra", "miscabled", "slow"});
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string describe(const Departure& departure, const Topology& topology,
                     const CablingPlan& plan) {
  if (departure.planned == nullptr) {
    return fmt::format("The cable {} is not in the plan.",
                       cable_name(topology, departure.from, departure.to));
  }
  const CablingPlan::Cable& planned = *departure.planned;
  const std::string cable = fmt::format(
      "The cable {}{}",
      departure.from && departure.to
          ? cable_name(topology, departure.from, departure.to)
          : fmt::format("from {} to {}", name_planned(topology, departure.from, planned.from),
                        name_planned(topology, departure.to, planned.to)),
      planned.line != 0 ? fmt::format(" ({}:{})", plan.file, planned.line) : "");
  if (departure.kind == Departure::Kind::missing) return cable + " is missing.";
  if (departure.kind == Departure::Kind::miscabled)
    return fmt::format("{} is not as planned: {}.", cable, describe_instead(topology, departure));
  return fmt::format("{} runs at {}, not at {:g} Gb/s.", cable,
                     with_gbps(topology.port(departure.from).rate), departure.expected_gbps);
}

std::string describe(const Doubt& doubt, const CablingPlan& plan) {
  const std::string cause =
      doubt.is_ambiguous()   ? fmt::format("fits {}; give a whole description, or a GUID",
                                           count_of(doubt.namesakes, "node"))
      : doubt.namesakes == 1 ? fmt::format("has no port {}", doubt.end->port)
                             : "is not in the fabric: it is misspelt, off or not cabled";
  return fmt::format("{}:{}: \"{}\" {}.", plan.file, doubt.cable->line, doubt.end->name, cause);
}

}  // namespace weft::diag
