#include "weft/fabric/table_row.hpp"

#include <algorithm>
#include <cstring>

namespace weft::fabric {
namespace {

// Every lookup searches these.
constexpr std::size_t kMostPatches = 8;

}  // namespace

TableRow::TableRow(std::size_t size, std::span<const PortNumber> start)
    : size_((size + kBlockSize - 1) / kBlockSize * kBlockSize) {
  ports_.reset(new PortNumber[size_]);
  PortNumber* const rest = std::copy_n(start.data(), std::min(size, start.size()), ports_.get());
  std::fill(rest, ports_.get() + size_, wire::kNoRoute);
}

std::vector<PortNumber> TableRow::to_vector() const {
  std::vector<PortNumber> ports(ports_.get(), ports_.get() + size_);
  for (const Patch& patch : patches_)
    std::ranges::copy(patch.ports, &ports[patch.block * kBlockSize]);
  return ports;
}

std::vector<Lid> TableRow::lids_through(PortNumber port) const {
  std::vector<Lid> lids;
  for (std::size_t lid = 0; const PortNumber exit : to_vector()) {
    if (exit == port && lid != 0) lids.emplace_back(lid);
    ++lid;
  }
  return lids;
}

void TableRow::unshare() {
  TableRow own(size_, {ports_.get(), size_});
  for (const Patch& patch : patches_)
    std::ranges::copy(patch.ports, &own.ports_[patch.block * kBlockSize]);
  *this = std::move(own);
}

std::span<PortNumber, TableRow::kBlockSize> TableRow::mutable_block(std::size_t index) {
  const auto patch = std::ranges::find(patches_, index, &Patch::block);
  if (patch != patches_.end()) return patch->ports;
  if (is_own() || patches_.size() == kMostPatches)
    return mutable_ports().subspan(index * kBlockSize).first<kBlockSize>();
  Patch added{static_cast<std::uint32_t>(index)};
  std::ranges::copy(block(index), added.ports.begin());
  return patches_.emplace_back(added).ports;
}

std::vector<std::uint32_t> TableRow::blocks_unlike(const TableRow& other) const {
  std::vector<std::uint32_t> blocks;
  const auto compare = [&](std::uint32_t index) {
    if (std::memcmp(block(index).data(), other.block(index).data(), kBlockSize) != 0)
      blocks.push_back(index);
  };
  if (ports_ != other.ports_) {
    for (std::uint32_t index = 0; index < std::min(size_, other.size_) / kBlockSize; ++index)
      compare(index);
    return blocks;
  }
  for (const auto* patches : {&patches_, &other.patches_}) {
    for (const Patch& patch : *patches) compare(patch.block);
  }
  std::ranges::sort(blocks);
  blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
  return blocks;
}

}  // namespace weft::fabric
