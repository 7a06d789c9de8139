#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "weft/sim/network/network.hpp"

namespace weft::sim {

/// Data that hosts send to each other, of which only the port counters know. A probe finds the way
/// again and again, so a flow follows the routes as they change, and stalls while it is dropped.
class Flows {
 public:
  /// The sender's endport, then the receiver's.
  using Pair = std::pair<PortRef, PortRef>;

  Flows(Network& network, mad::Scheduler& scheduler)
      : network_(network), scheduler_(scheduler), timer_(scheduler) {}

  /// Every host port with a cable, each to the one half the list further on.
  std::vector<Pair> pairs_of_all_hosts() const;

  /// What a flow tries first: a packet in the first partition in which the two can talk.
  Probe probe_for(const Pair& pair) const;

  /// Counts all of it at once. Returns false if it does not get through.
  bool send(const Pair& pair, std::uint64_t bytes);

  /// Replaces the pair's flow. Flows that would overfill a link share it.
  void set_rate(const Pair& pair, double bytes_per_second);
  void stop();

 private:
  /// Empty if the probe is dropped.
  std::vector<PortRef> trail_of(const Pair& pair);
  void await_step();
  void take_step();

  Network& network_;
  mad::Scheduler& scheduler_;
  std::map<Pair, double> rates_;
  TimePoint counted_until_;
  mad::Timer timer_;
};

}  // namespace weft::sim
