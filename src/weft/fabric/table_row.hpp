#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/wire/tables.hpp"

namespace weft::fabric {

/// One switch's LFT: an output port for each LID. The largest subnet has 180 MiB of these, and a
/// repair changes a block or two of many. So copies share their bytes, and each keeps the few
/// blocks in which it differs beside them.
class TableRow {
 public:
  static constexpr std::size_t kBlockSize = wire::LinearForwardingTable::kEntries;
  using Block = std::span<const PortNumber, kBlockSize>;

  TableRow() = default;
  /// Holds as much of `start` as fits in whole blocks that cover `size`, and then kNoRoute.
  explicit TableRow(std::size_t size, std::span<const PortNumber> start = {});

  TableRow(const TableRow& other)
      : ports_(other.ports_), patches_(other.patches_), size_(other.size_), is_borrowed_(true) {}
  TableRow& operator=(const TableRow& other) { return *this = TableRow(other); }
  TableRow(TableRow&&) = default;
  TableRow& operator=(TableRow&&) = default;

  std::size_t size() const { return size_; }
  PortNumber operator[](std::size_t lid) const { return block(lid / kBlockSize)[lid % kBlockSize]; }
  /// Valid until the row is changed.
  Block block(std::size_t index) const {
    for (const Patch& patch : patches_) {
      if (patch.block == index) return patch.ports;
    }
    return Block(&ports_[index * kBlockSize], kBlockSize);
  }
  std::vector<PortNumber> to_vector() const;
  std::vector<Lid> lids_through(PortNumber port) const;

  void set(std::size_t lid, PortNumber port) {
    if ((*this)[lid] != port) mutable_block(lid / kBlockSize)[lid % kBlockSize] = port;
  }
  /// These are valid until the row is copied or changed again.
  std::span<PortNumber, kBlockSize> mutable_block(std::size_t index);
  std::span<PortNumber> mutable_ports() {
    if (!is_own()) unshare();
    return {ports_.get(), size_};
  }

  /// In order. A block that only one of the two has is not listed.
  std::vector<std::uint32_t> blocks_unlike(const TableRow& other) const;

  friend bool operator==(const TableRow& a, const TableRow& b) {
    return a.size_ == b.size_ && a.blocks_unlike(b).empty();
  }

 private:
  struct Patch {
    std::uint32_t block = 0;
    std::array<PortNumber, kBlockSize> ports{};
  };

  bool is_own() const { return !is_borrowed_ && ports_.use_count() == 1 && patches_.empty(); }
  void unshare();

  std::shared_ptr<PortNumber[]> ports_;
  std::vector<Patch> patches_;
  std::uint32_t size_ = 0;
  // Another thread may be the one to drop the lender, and use_count() does not wait for its reads.
  bool is_borrowed_ = false;
};

}  // namespace weft::fabric
