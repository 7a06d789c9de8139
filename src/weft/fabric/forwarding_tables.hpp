#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "weft/fabric/table_row.hpp"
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
      : ForwardingTables(std::vector<TableRow>(switch_count), top_lid) {}

  /// From a row for each switch. Rows of another length are padded or cut.
  ForwardingTables(std::vector<TableRow> rows, Lid top_lid)
      : top_lid_(top_lid), rows_(std::move(rows)) {
    const std::size_t size = block_count() * kBlockSize;
    for (TableRow& each : rows_) {
      if (each.size() != size) each = TableRow(size, each.to_vector());
    }
  }

  std::size_t switch_count() const { return rows_.size(); }
  Lid top_lid() const { return top_lid_; }
  std::size_t block_count() const { return top_lid_.value / kBlockSize + 1; }

  /// Indexed by LID, and padded with kNoRoute to whole blocks.
  const TableRow& row(SwitchIndex index) const { return rows_[index]; }
  /// See TableRow::mutable_ports(). Each row is for one thread at a time.
  std::span<PortNumber> mutable_row(SwitchIndex index) { return rows_[index].mutable_ports(); }

  std::span<const PortNumber> block(SwitchIndex index, std::size_t block) const {
    return row(index).block(block);
  }

  PortNumber output_port(SwitchIndex index, Lid lid) const {
    return lid <= top_lid_ ? row(index)[lid.value] : kNoRoute;
  }

  void set_output_port(SwitchIndex index, Lid lid, PortNumber port) {
    rows_[index].set(lid.value, port);
  }

  friend bool operator==(const ForwardingTables&, const ForwardingTables&) = default;

 private:
  Lid top_lid_;
  std::vector<TableRow> rows_;
};

}  // namespace weft::fabric

namespace weft {
using fabric::ForwardingTables;
}  // namespace weft
