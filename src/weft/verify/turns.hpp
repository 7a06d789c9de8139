#pragma once

#include <cstdint>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/verify/switch_graph.hpp"

namespace weft::verify {

/// The channel dependency graph on one lane. A turn is a channel and the port by which a packet
/// that came over it leaves the next switch: the first needs credits of the second.
class Turns {
 public:
  explicit Turns(const SwitchGraph& graph)
      : graph_(&graph),
        words_each_((graph.most_ports() + std::size_t{1}) / 64 + 1),
        words_(graph.channel_count() * words_each_) {}

  void add(Channel channel, PortNumber next_port) {
    words_of(channel)[next_port / 64] |= std::uint64_t{1} << (next_port % 64U);
  }
  void add_all(const Turns& other);
  /// The turns of all entries, whether or not their LIDs are in use and their routes arrive.
  void add_entries(const ForwardingTables& tables);
  bool has_any_after(Channel channel) const;
  bool has(Channel channel, PortNumber next_port) const {
    return (words_[channel * words_each_ + next_port / 64] >> (next_port % 64U) & 1U) != 0;
  }

  /// For a loop too hot for add(). A channel's words hold a bit for each port.
  std::uint64_t* words_of(Channel channel) { return &words_[channel * words_each_]; }
  std::size_t words_each() const { return words_each_; }

  /// A short cycle of channels, each waiting on the next; empty if there is none at all.
  std::vector<Channel> find_cycle() const;

 private:
  class Successors;

  const SwitchGraph* graph_;
  std::size_t words_each_;
  std::vector<std::uint64_t> words_;
};

}  // namespace weft::verify
