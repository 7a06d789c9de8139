#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "weft/fabric/topology.hpp"
#include "weft/wire/tables.hpp"

namespace weft::fabric {

using wire::kNoRoute;

/// The unicast table of every switch of one Topology: an output port for each LID.
class ForwardingTables {
 public:
  static constexpr std::size_t kBlockSize = wire::LinearForwardingTable::kEntries;

  ForwardingTables() = default;

  /// Tables with no routes yet.
  ForwardingTables(std::size_t switch_count, Lid top_lid)
      : top_lid_(top_lid),
        rows_(switch_count, std::vector<PortNumber>(block_count() * kBlockSize, kNoRoute)) {}

  /// From a row for each switch, indexed by LID. Rows that end before `top_lid` are padded.
  ForwardingTables(std::vector<std::vector<PortNumber>> rows, Lid top_lid)
      : top_lid_(top_lid), rows_(std::move(rows)) {
    for (std::vector<PortNumber>& row : rows_) row.resize(block_count() * kBlockSize, kNoRoute);
  }

  std::size_t switch_count() const { return rows_.size(); }
  Lid top_lid() const { return top_lid_; }
  std::size_t block_count() const { return top_lid_.value / kBlockSize + 1; }

  /// Indexed by LID, and padded with kNoRoute to whole blocks.
  std::span<const PortNumber> row(SwitchIndex index) const { return rows_[index]; }
  std::span<PortNumber> mutable_row(SwitchIndex index) { return rows_[index]; }

  std::span<const PortNumber> block(SwitchIndex index, std::size_t block) const {
    return row(index).subspan(block * kBlockSize, kBlockSize);
  }

  PortNumber output_port(SwitchIndex index, Lid lid) const {
    return lid <= top_lid_ ? rows_[index][lid.value] : kNoRoute;
  }

  friend bool operator==(const ForwardingTables&, const ForwardingTables&) = default;

 private:
  Lid top_lid_;
  std::vector<std::vector<PortNumber>> rows_;
};

}  // namespace weft::fabric
