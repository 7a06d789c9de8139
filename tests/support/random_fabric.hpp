#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::test {

/// Draws the fabric for random_fabric().
class RandomFabric {
 public:
  explicit RandomFabric(std::uint64_t seed) : random_(seed) {}

  fabric::Topology draw(std::size_t most_switches) && {
    const std::size_t switches = random_.between(1, most_switches);
    for (std::size_t i = 0; i < switches; ++i) add_switch();
    add_end_node(wire::NodeType::adapter);
    add_end_node(wire::NodeType::adapter);
    for (std::size_t left = random_.below(2 * switches + 1); left > 0; --left) add_cables();
    for (std::size_t left = random_.below(2 * switches + 1); left > 0; --left) {
      add_end_node(random_.chance(0.1) ? wire::NodeType::router : wire::NodeType::adapter);
    }
    return std::move(builder_).build();
  }

 private:
  fabric::NodeIndex add_node(wire::NodeType type, std::uint64_t ports) {
    const std::size_t serial = builder_.draft().nodes().size();
    const bool is_switch = type == wire::NodeType::switch_node;
    const Guid guid((random_.between(1, 0xFFFF'FFFF) << 24U) + (serial << 4U));
    const fabric::NodeIndex index =
        builder_.add_node({.type = type,
                           .port_count = static_cast<PortNumber>(ports),
                           .enhanced_port0 = is_switch && random_.chance(0.5),
                           .device_id = static_cast<std::uint16_t>(is_switch ? 0xD2F0 : 0x101B),
                           .vendor_id = 0x2C9,
                           .guid = guid,
                           .system_guid = guid,
                           .description = std::string(name_of(type)) + std::to_string(serial)});
    if (is_switch) builder_.port({index, 0}).guid = guid;
    return index;
  }

  fabric::PortRef take_free_port() {
    std::swap(free_[random_.below(free_.size())], free_.back());
    const fabric::PortRef taken = free_.back();
    free_.pop_back();
    return taken;
  }

  void connect(fabric::PortRef a, fabric::PortRef b) {
    using enum wire::LinkWidth;
    constexpr std::array kWidths{x4, x4, x4, x4, x1, x2, x8, x12};
    const auto speed = static_cast<wire::LinkSpeed>(random_.between(1, 9));
    builder_.connect(a, b, {kWidths[random_.below(kWidths.size())], speed});
  }

  void add_switch() {
    const auto ports = static_cast<PortNumber>(random_.between(3, random_.chance(0.1) ? 40 : 10));
    const fabric::NodeIndex index = add_node(wire::NodeType::switch_node, ports);
    const auto uplink = static_cast<PortNumber>(index == 0 ? 0 : random_.between(1, ports));
    if (uplink != 0) connect({index, uplink}, take_free_port());
    for (PortNumber number = 1; number <= ports; ++number) {
      if (number != uplink) free_.push_back({index, number});
    }
  }

  /// One cable, which may return to its switch, and sometimes a second beside it.
  void add_cables() {
    if (free_.size() < 2) return;
    const fabric::PortRef a = take_free_port();
    const fabric::PortRef b = take_free_port();
    connect(a, b);
    const auto beside_a = std::ranges::find(free_, a.node, &fabric::PortRef::node);
    const auto beside_b = std::ranges::find(free_, b.node, &fabric::PortRef::node);
    if (beside_a == free_.end() || beside_b == free_.end() || beside_a == beside_b) return;
    if (!random_.chance(0.3)) return;
    connect(*beside_a, *beside_b);
    std::erase_if(
        free_, [&](fabric::PortRef ref) { return builder_.port(ref).peer.node != fabric::kNone; });
  }

  void add_end_node(wire::NodeType type) {
    if (free_.empty()) return;
    const PortNumber ports = random_.chance(0.3) ? 2 : 1;
    const fabric::NodeIndex index = add_node(type, ports);
    const std::uint64_t surely_cabled = random_.between(1, ports);
    for (PortNumber number = 1; number <= ports; ++number) {
      if (number != surely_cabled && (free_.size() < 2 || random_.chance(0.3))) continue;
      connect({index, number}, take_free_port());
      builder_.port({index, number}).guid = Guid(builder_.draft().node(index).guid.value + number);
    }
  }

  Random random_;
  fabric::TopologyBuilder builder_;
  std::vector<fabric::PortRef> free_;  // of switches
};

/// A fabric without LIDs whose switches are all connected, with at least two adapters. Among the
/// seeds are parallel cables, switches cabled to themselves, switches without hosts, adapters with
/// one or both of two ports cabled, routers, and every width and speed.
inline fabric::Topology random_fabric(std::uint64_t seed, std::size_t most_switches = 12) {
  return RandomFabric(seed).draw(most_switches);
}

/// The same fabric with a LID on every endport.
inline fabric::Topology numbered(const fabric::Topology& topology) {
  return topology.with_lids(fabric::assign_lids(topology).value());
}

}  // namespace weft::test
