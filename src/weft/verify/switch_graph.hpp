#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "weft/fabric/topology.hpp"

namespace weft::verify {

/// One direction of travel out of a switch port.
using Channel = std::uint32_t;

/// An endport that switches must be able to reach.
struct Destination {
  PortRef endport;       // for an absent host, its socket
  SwitchIndex home = 0;  // the switch that delivers to it
  PortNumber port = 0;   // of that switch
  bool is_host = false;
  std::uint16_t lid_count = 0;  // 0 if it has no valid LID
  Lid lid;
};

/// How many LIDs an endport answers to: none unless its whole range is unicast.
std::uint16_t lid_count_of(const fabric::Port& endport);

/// The cabling between switches, in dense arrays.
class SwitchGraph {
 public:
  /// The endport whose only LID is `unjudged` sends, but is no destination.
  SwitchGraph(const Topology& topology, Lid unjudged);

  std::size_t switch_count() const { return hosts_.size(); }
  std::size_t channel_count() const { return far_switch_.size(); }
  PortNumber most_ports() const { return most_ports_; }

  /// A switch has a channel for port 0, for each port, and one for every number above those.
  Channel first_channel(SwitchIndex index) const { return first_channel_[index]; }
  PortNumber port_count(SwitchIndex index) const {
    return static_cast<PortNumber>(first_channel_[index + 1] - first_channel_[index] - 2);
  }
  Channel channel(SwitchIndex index, PortNumber port) const {
    return std::min(first_channel_[index] + port, first_channel_[index + 1] - 1);
  }
  PortRef exit_of(Channel channel, const Topology& topology) const;
  /// kNone unless the channel leads to a switch.
  SwitchIndex far_switch(Channel channel) const { return far_switch_[channel]; }

  /// An island is the switches that are cabled together; it lists neighbours near each other.
  const std::vector<std::vector<SwitchIndex>>& islands() const { return islands_; }
  std::uint32_t island_of(SwitchIndex index) const { return island_of_[index]; }

  std::uint32_t hosts_on(SwitchIndex index) const { return hosts_[index]; }

  /// In order of LID.
  std::span<const Destination> destinations() const { return destinations_; }

 private:
  void find_islands();
  void list_destinations(const Topology& topology, Lid unjudged);

  std::vector<Channel> first_channel_;
  std::vector<SwitchIndex> far_switch_;
  std::vector<std::uint32_t> hosts_;
  std::vector<std::uint32_t> island_of_;
  std::vector<std::vector<SwitchIndex>> islands_;
  std::vector<Destination> destinations_;
  PortNumber most_ports_ = 0;
};

}  // namespace weft::verify
