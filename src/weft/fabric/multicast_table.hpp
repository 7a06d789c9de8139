#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "weft/fabric/topology.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/tables.hpp"

namespace weft::fabric {

/// For each MLID, the switch ports whose bits are set, sorted. A switch copies a packet to all of
/// them but the one that it came in by, whether or not that one is among them.
using MulticastTrees = std::map<Lid, std::vector<PortRef>>;

/// Who uses one MLID, each named by the switch port that it is attached to. The lists are sorted.
struct Audience {
  std::vector<PortRef> receivers;  // they may send too
  std::vector<PortRef> senders;
  wire::Mtu mtu = wire::Mtu::bytes_256;
  std::uint32_t mbps = 0;
};

using Audiences = std::map<Lid, Audience>;

constexpr std::size_t multicast_offset(Lid mlid) { return mlid.value - kFirstMulticastLid.value; }
constexpr Lid multicast_lid(std::size_t offset) { return Lid(kFirstMulticastLid.value + offset); }

/// From 0xC000 to 0xFFFE.
inline constexpr std::size_t kMulticastLidCount = multicast_offset(kPermissiveLid);

/// The multicast table of one switch. It takes memory up to its highest entry only.
class MulticastTable {
 public:
  using Block = wire::MulticastForwardingTable;

  MulticastTable(PortNumber port_count, std::size_t capacity);

  /// In MLIDs.
  std::size_t capacity() const { return capacity_; }
  PortNumber port_count() const { return port_count_; }
  std::size_t positions() const { return port_count_ / Block::kPortsPerPosition + 1; }
  std::size_t block_capacity() const { return (capacity_ + Block::kEntries - 1) / Block::kEntries; }

  /// Up to the highest block that has a bit set.
  std::size_t block_count() const { return blocks_.size() / positions(); }

  /// Empty beyond the table.
  Block block(std::size_t block, std::size_t position) const;

  /// Leaves out the bits of ports and MLIDs that the switch does not have. Returns false, and
  /// changes nothing, if it has no such block or position.
  bool set_block(std::size_t block, std::size_t position, const Block& masks);

  /// The switch must have the MLID and the port.
  void add(Lid mlid, PortNumber port);

  bool uses(PortNumber port) const;

  /// Appends to each MLID's ports, so trees stay sorted if nodes come in rising order.
  void add_to(MulticastTrees& trees, NodeIndex node) const;

  /// What MulticastFDBTop must be for all entries to count.
  Lid top() const;

 private:
  Block& grow_to(std::size_t block, std::size_t position);

  PortNumber port_count_;
  std::size_t capacity_;
  std::vector<Block> blocks_;  // by block, then position
};

}  // namespace weft::fabric
