#pragma once

#include <map>
#include <set>

#include "whole/world.hpp"

namespace weft::test {

/// The keys that an Active port can use: those in its table that the switch before it lets through.
std::set<PKey> usable_keys(const sim::DevicePort& port);

/// No widening: no port gains a key that the operator's latest policy does not give it. A port
/// that comes back may get what its GUID had when it went. Two hosts that no policy has put
/// together never can talk. And no running port loses a key that it is meant to keep.
class KeyJudge {
 public:
  explicit KeyJudge(World& world) : world_(world) {}

  /// After a write to the device of `entry`.
  void judge(fabric::PortRef entry);
  void note_links_down();

 private:
  /// A virtual port that gets another GUID is another holder.
  using Holder = std::pair<sim::HostPort, Guid>;

  struct Holding {
    std::set<PKey> keys;
    bool is_running = false;
  };

  void judge_port(const sim::DevicePort& port);
  void judge_pairs();
  const sim::DevicePort& port_of(const Holder& holder) const {
    return world_.network.port(holder.first, holder.first.vport);
  }
  Guid guid_of(const Holder& holder) const {
    return holder.second ? holder.second : port_of(holder).guid;
  }
  /// How many of the policies in play give the key.
  std::size_t count_grants(const sim::DevicePort& port, PKey key) const;

  World& world_;
  std::map<Holder, Holding> held_;
};

}  // namespace weft::test
