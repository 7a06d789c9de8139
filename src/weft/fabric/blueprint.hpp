#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// The switches and cables of a generated fabric, before ports and GUIDs are given out.
class Blueprint {
 public:
  using Group = std::vector<SwitchIndex>;

  /// Adds switches called `role`0, `role`1 and so on, counting on from earlier calls.
  Group add_switches(const std::string& role, std::size_t count, std::size_t hosts_each = 0);

  void cable(SwitchIndex a, SwitchIndex b) { cables_.push_back({a, b}); }
  void cable_each_to_each(const Group& lower, const Group& upper, std::size_t parallel = 1);
  /// Cables every two groups, using the switches of each in turn.
  void cable_groups(const std::vector<Group>& groups, std::size_t cables_per_pair);

  /// Leaves that share of the cables between switches unplugged, chosen at random among those
  /// whose loss keeps the fabric connected.
  Result<void> fail_cables(double percent, std::uint64_t seed);

  /// Every switch gets `radix` ports, which must be enough. Hosts take the lowest.
  Topology build(PortNumber radix, wire::LinkRate rate) const;

 private:
  struct Switch {
    std::string role;
    std::size_t serial = 0;
    std::size_t hosts = 0;
  };
  struct Cable {
    SwitchIndex a = 0;
    SwitchIndex b = 0;
    bool has_failed = false;
  };

  std::vector<Switch> switches_;
  std::vector<Cable> cables_;
  tsl::robin_map<std::string, std::size_t> next_serial_;
};

}  // namespace weft::fabric
