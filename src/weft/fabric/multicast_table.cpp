#include "weft/fabric/multicast_table.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace weft::fabric {

MulticastTable::MulticastTable(PortNumber port_count, std::size_t capacity)
    : port_count_(port_count), capacity_(std::min(capacity, kMulticastLidCount)) {}

MulticastTable::Block MulticastTable::block(std::size_t block, std::size_t position) const {
  if (block >= block_count() || position >= positions()) return {};
  return blocks_[block * positions() + position];
}

MulticastTable::Block& MulticastTable::grow_to(std::size_t block, std::size_t position) {
  if (block >= block_count()) blocks_.resize((block + 1) * positions());
  return blocks_[block * positions() + position];
}

bool MulticastTable::set_block(std::size_t block, std::size_t position, const Block& masks) {
  if (block >= block_capacity() || position >= positions()) return false;
  const std::size_t ports =
      std::min(Block::kPortsPerPosition, port_count_ + 1U - position * Block::kPortsPerPosition);
  const std::size_t entries = std::min(Block::kEntries, capacity_ - block * Block::kEntries);
  Block real;
  for (std::size_t i = 0; i < entries; ++i) real.set_entry(i, masks.entry(i) & ((1U << ports) - 1));
  if (real == this->block(block, position)) return true;

  grow_to(block, position) = real;
  while (!blocks_.empty() &&
         std::ranges::all_of(std::span(blocks_).last(positions()),
                             [](const Block& each) { return each == Block(); })) {
    blocks_.resize(blocks_.size() - positions());
  }
  return true;
}

void MulticastTable::add(Lid mlid, PortNumber port) {
  const std::size_t offset = multicast_offset(mlid);
  assert(offset < capacity_ && port <= port_count_);
  Block& masks = grow_to(offset / Block::kEntries, port / Block::kPortsPerPosition);
  const std::size_t entry = offset % Block::kEntries;
  masks.set_entry(entry, masks.entry(entry) | 1U << port % Block::kPortsPerPosition);
}

bool MulticastTable::uses(PortNumber port) const {
  for (std::size_t i = port / Block::kPortsPerPosition; i < blocks_.size(); i += positions()) {
    for (std::size_t entry = 0; entry < Block::kEntries; ++entry) {
      if ((blocks_[i].entry(entry) >> port % Block::kPortsPerPosition & 1U) != 0) return true;
    }
  }
  return false;
}

void MulticastTable::add_to(MulticastTrees& trees, NodeIndex node) const {
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    if (blocks_[i] == Block()) continue;
    const std::size_t first_port = i % positions() * Block::kPortsPerPosition;
    for (std::size_t entry = 0; entry < Block::kEntries; ++entry) {
      unsigned mask = blocks_[i].entry(entry);
      if (mask == 0) continue;
      std::vector<PortRef>& ports = trees[multicast_lid(i / positions() * Block::kEntries + entry)];
      for (; mask != 0; mask &= mask - 1) {
        ports.push_back({node, static_cast<PortNumber>(first_port + std::countr_zero(mask))});
      }
    }
  }
}

Lid MulticastTable::top() const {
  return Lid(kLastUnicastLid.value + std::min(block_count() * Block::kEntries, capacity_));
}

}  // namespace weft::fabric
