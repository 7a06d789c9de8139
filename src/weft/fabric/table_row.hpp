#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

#include "weft/base/ids.hpp"

namespace weft::fabric {

/// One switch's output port for each LID. Copies share their bytes until one of them is changed:
/// the largest subnet has 180 MiB of rows, and a repair changes few.
class TableRow {
 public:
  TableRow() = default;
  /// Holds as much of `start` as fits, and then kNoRoute.
  explicit TableRow(std::size_t size, std::span<const PortNumber> start = {});

  TableRow(const TableRow& other) : ports_(other.ports_), size_(other.size_), is_borrowed_(true) {}
  TableRow& operator=(const TableRow& other) { return *this = TableRow(other); }
  TableRow(TableRow&&) = default;
  TableRow& operator=(TableRow&&) = default;

  std::span<const PortNumber> ports() const { return {ports_.get(), size_}; }

  /// Valid until the row is copied. A row that was shared moves, which ends any span of ports().
  std::span<PortNumber> mutable_ports() {
    if (is_borrowed_ || ports_.use_count() > 1) *this = TableRow(size_, ports());
    return {ports_.get(), size_};
  }

  bool shares_with(const TableRow& other) const { return ports_ == other.ports_; }

  friend bool operator==(const TableRow& a, const TableRow& b) {
    return a.shares_with(b) || std::ranges::equal(a.ports(), b.ports());
  }

 private:
  std::shared_ptr<PortNumber[]> ports_;
  std::size_t size_ = 0;
  // Another thread may be the one to drop the lender, and use_count() does not wait for its reads.
  bool is_borrowed_ = false;
};

}  // namespace weft::fabric
