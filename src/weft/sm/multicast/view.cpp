#include "weft/sm/multicast/view.hpp"

#include <algorithm>
#include <functional>

namespace weft::sm {
namespace {

void add_masks(MulticastView::Block& to, const MulticastView::Block& more) {
  std::ranges::transform(to.bytes, more.bytes, to.bytes.begin(), std::bit_or());
}

}  // namespace

bool MulticastView::learn(std::uint32_t modifier, const Block& masks) {
  if (!acknowledged.set_block(Block::block_of(modifier), Block::position_of(modifier), masks)) {
    return false;
  }
  unconfirmed.erase(modifier);
  return true;
}

void MulticastView::doubt(std::uint32_t modifier, const Block& sent) {
  add_masks(unconfirmed[modifier], sent);
}

fabric::MulticastTable MulticastView::possible() const {
  fabric::MulticastTable table = acknowledged;
  for (const auto& [modifier, sent] : unconfirmed) {
    Block masks = table.block(Block::block_of(modifier), Block::position_of(modifier));
    add_masks(masks, sent);
    table.set_block(Block::block_of(modifier), Block::position_of(modifier), masks);
  }
  return table;
}

}  // namespace weft::sm
