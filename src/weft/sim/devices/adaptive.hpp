#pragma once

// Adaptive routing as NVIDIA's manager leaves it running in a switch.

#include <cstdint>
#include <span>
#include <vector>

#include "weft/wire/adaptive.hpp"
#include "weft/wire/tables.hpp"

namespace weft::sim {

struct Device;

/// It is not known what a Set of one block of the ordinary LFT does to such a switch.
enum class OnLftWrite : std::uint8_t {
  ends_switch,  // all of it forwards by the LFT, also by the blocks that were never written
  ends_block,   // only those 64 LIDs do
  sets_ports,   // the LFT holds the static ports, and the groups stay in use
};

struct AdaptiveSetup {
  OnLftWrite on_lft_write = OnLftWrite::ends_switch;
  bool only_fast_recovery = false;  // a group is used only if the static port is down
  bool private_lfts = false;
  bool refuses_ar_info = false;
};

struct AdaptiveRouting {
  struct Entry {
    PortNumber static_port = wire::kNoRoute;
    std::uint16_t group = 0;  // 0 is none
  };

  AdaptiveSetup setup;
  wire::ArInfo info;
  std::vector<Entry> entries;  // by LID
  std::vector<std::vector<PortNumber>> groups;

  /// For a LID below the top, while `info` uses groups. A switch chooses by load; this one takes
  /// the last port of the group that is Active, which is seldom the static one.
  PortNumber output_port(const Device& device, Lid lid) const;
  wire::ArForwardingTable block(std::size_t number) const;
  void note_lft_write(std::size_t first_lid, std::span<const PortNumber> ports);
};

/// Turns it on in every switch. The routes that they have become the static ports, and the group of
/// a host's LID is all ports on shortest paths.
void start_adaptive_routing(std::span<Device> devices, const AdaptiveSetup& setup);

}  // namespace weft::sim
