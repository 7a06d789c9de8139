#include "weft/discover/faults.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::discover {
namespace {

using fabric::Trouble;

/// A port that answers and has a cable to `node`. The lowest, so that messages do not vary.
PortRef answering_neighbour(const Topology& topology, const Inventory& inventory, NodeIndex node) {
  for (const fabric::Port& port : topology.ports(node)) {
    if (port.peer && port.peer.node != node && inventory.answers(port.peer)) return port.peer;
  }
  return {};
}

Fault describe_duplicate(const Topology& topology, PortRef near, Guid guid) {
  std::string original = "another node";
  if (const auto node = topology.find(guid)) {
    original = topology.name(*node);
    const auto ports = topology.ports(*node);
    const auto cabled = std::ranges::find_if(ports, [](const auto& port) { return !!port.peer; });
    if (cabled != ports.end()) original += fmt::format(", at {}", topology.name(cabled->peer));
  }
  return {fmt::format(
              "Duplicate GUID: the node at {} has a GUID of {} (node GUID {}), and is left out.",
              topology.name(near), original, guid),
          "Give one of them a new GUID."};
}

/// Whether the other end of a troubled cable reports it too, and is the one to do so.
bool far_end_reports(const Topology& topology, const Inventory& inventory, PortRef near) {
  const Guid own = topology.node(near.node).guid;
  const Guid other = inventory.port(near).seen_guid;
  const auto far = topology.find(other);
  if (!far || other >= own || !inventory.answers({*far, 0})) return false;
  return std::ranges::any_of(inventory.nodes[*far].ports, [&](const fabric::PortRecord& port) {
    return port.seen_guid == own && (!port.seen || port.seen == near) &&
           port.link_trouble == inventory.port(near).link_trouble;
  });
}

Fault describe_unused_link(const Topology& topology, const Inventory& inventory, PortRef near) {
  const fabric::PortRecord& port = inventory.port(near);
  const std::string place =
      (near == inventory.local ? "the far end of the cable of " : "") + topology.name(near);
  const auto known = topology.find(port.seen_guid);
  const std::string node = port.seen_guid ? fmt::format("node {}", port.seen_guid) : "node";
  switch (port.link_trouble) {
    case Trouble::duplicate: return describe_duplicate(topology, near, port.seen_guid);
    case Trouble::malformed:
      return {fmt::format("The {} at {} sends malformed replies, and is left out.", node, place),
              "Check its firmware."};
    case Trouble::too_far:
      return {fmt::format("What lies beyond {} is left out: directed routes end after {} hops.",
                          place, wire::DirectedPath::kMaxHops),
              "Run the manager nearer to the middle of the fabric."};
    case Trouble::too_many:
      return {
          fmt::format(
              "What lies beyond {} is left out: the fabric is far larger than one subnet can be.",
              place),
          "Split it into several subnets."};
    default: break;
  }
  if (known && topology.node(*known).is_switch()) {
    return {
        fmt::format("The cable from {} to {} is up but loses management packets, and is left out.",
                    place, topology.name(*known)),
        "Check that cable."};
  }
  if (inventory.leads_out_of_sight(near)) {
    return {fmt::format("The {} at {} carries traffic but does not answer.", node, place),
            "The routes that lead there are kept. Check that node and its cable."};
  }
  return {fmt::format("The {} at {} has a link but does not answer, and is left out.", node, place),
          "Check that node and its cable."};
}

}  // namespace

std::vector<Fault> describe_faults(const Topology& topology, const Inventory& inventory) {
  std::vector<Fault> faults;
  for (const PortRef endport : topology.endports()) {
    if (inventory.answers(endport)) continue;
    const PortRef neighbour = topology.node(endport.node).is_switch()
                                  ? answering_neighbour(topology, inventory, endport.node)
                                  : topology.port(endport).peer;
    // What hides behind a silent switch is no fault of its own.
    if (!neighbour || !inventory.answers(neighbour)) continue;
    const bool garbled = inventory.port(endport).own_trouble == Trouble::malformed ||
                         inventory.port(neighbour).link_trouble == Trouble::malformed;
    faults.push_back({fmt::format("{} {}; last seen through {}.", topology.name(endport),
                                  garbled ? "sends malformed replies" : "stopped answering",
                                  topology.name(neighbour)),
                      "Check that device and its cable.",
                      {topology.node(endport.node).guid, 0}});
    faults.back().may_be_boot =
        !garbled && endport.number != 0 && !inventory.port(neighbour).is_active();
  }
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    for (const PortRef near : topology.sockets(node)) {
      const fabric::PortRecord& port = inventory.port(near);
      if (port.link_trouble != Trouble::none && (!port.seen || inventory.loses_smps(near)) &&
          inventory.answers(near) && !far_end_reports(topology, inventory, near)) {
        faults.push_back(describe_unused_link(topology, inventory, near));
        faults.back().place = place_of(topology, near);
        faults.back().may_be_boot = port.link_trouble == Trouble::no_answer && !port.is_active();
      }
    }
  }
  return faults;
}

}  // namespace weft::discover
