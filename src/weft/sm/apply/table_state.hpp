#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/fabric/forwarding_tables.hpp"

namespace weft::sm {

/// What one switch has acknowledged of its unicast table. Wanted is not programmed: a block is
/// unknown from the moment that it is sent until the switch confirms it.
class SwitchTable {
 public:
  static constexpr std::size_t kBlockSize = ForwardingTables::kBlockSize;

  Lid top() const { return top_; }
  std::size_t block_count() const { return known_.size(); }

  /// Blocks that come into range are unknown.
  void set_top(Lid top);

  bool is_known(std::size_t block) const { return known_[block]; }
  bool is_wholly_known() const { return unknown_count_ == 0; }
  /// Whether only entries that were being written are unknown, or ones that were above the top.
  bool is_known_but_for_writes() const { return known_[0] || partly_known_.contains(0); }
  std::size_t unknown_count() const { return unknown_count_; }
  void forget(std::size_t block);
  /// Until the switch confirms `ports`, only the entries that they leave as they were are known.
  void note_sent(std::size_t block, std::span<const PortNumber> ports);
  void learn(std::size_t block, std::span<const PortNumber> ports);

  /// Whether it is known to have the routes of `row`, up to `top`.
  bool holds(const fabric::TableRow& row, Lid top) const;

  /// Gives up its own bytes for those of `row`, if that agrees with all that is known.
  void share(const fabric::TableRow& row);

  /// An unknown entry reads as kNoRoute.
  std::span<const PortNumber> block(std::size_t block) const;

  PortNumber output_port(Lid lid) const {
    return lid <= top_ && top_ ? block(lid.value / kBlockSize)[lid.value % kBlockSize]
                               : fabric::kNoRoute;
  }

  /// The known entries from LID 1 to `top`, in whole blocks.
  fabric::TableRow row_up_to(Lid top) const;

 private:
  Lid top_;
  fabric::TableRow entries_;  // of any length that covers the known blocks
  std::vector<bool> known_;
  std::size_t unknown_count_ = 0;
  std::map<std::size_t, std::array<PortNumber, kBlockSize>> partly_known_;  // by block
};

/// Whether a switch's copy of a block is `wanted`, as far as it matters: from LID 1 up to `top`.
bool same_routes(std::span<const PortNumber> wanted, std::span<const PortNumber> copy,
                 std::size_t block, Lid top);

/// What a switch forwards by.
enum class Forwarding : std::uint8_t { unknown, lft, groups, private_lfts };

/// The acknowledged tables of all switches, by node GUID.
class TableState {
 public:
  /// Gives each switch of the snapshot a table, and forgets what a switch may have lost. Marks
  /// those in the inventory that may have been reset.
  void reconcile(discover::Snapshot& snapshot);

  void distrust(Guid node_guid);
  void distrust_all();

  /// The known entries, for the switches of `topology`, up to its top LID or `least_top`.
  ForwardingTables arranged_for(const Topology& topology, Lid least_top = {}) const;

  SwitchTable& of(Guid node_guid) { return switches_.at(node_guid).table; }
  const SwitchTable& of(Guid node_guid) const { return switches_.at(node_guid).table; }

  /// It is unknown again whenever the table is distrusted.
  Forwarding& forwarding(Guid node_guid) { return switches_.at(node_guid).forwarding; }
  std::size_t count(Forwarding forwarding) const;

 private:
  struct Switch {
    SwitchTable table;
    Forwarding forwarding = Forwarding::unknown;
    // As of the last reconcile().
    bool is_silent = false;
    std::vector<std::uint32_t> active_links;  // a digest of each, by port
  };

  tsl::robin_map<Guid, Switch> switches_;
};

}  // namespace weft::sm
