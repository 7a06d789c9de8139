#include "weft/sm/keys/key_guide.hpp"

#include <algorithm>

#include "weft/sm/keys/moved_ports.hpp"

namespace weft::sm {
namespace {

// Beyond a whole switch's worth, the ports are those of a bring-up that was cut short.
constexpr unsigned kMostLateAnswers = 64;

}  // namespace

discover::Keys KeyGuide::keys_of(Guid port) const {
  discover::Keys keys = ring_.keys_of(port, likeliest_);
  if (keys.empty() || (likeliest_ == 0 && !ring_.present().has_keys()))
    discover::try_first(keys, Secret());
  return keys;
}

discover::Keys KeyGuide::keys_beyond(const Inventory& inventory, PortRef near, PortRef expected,
                                     bool is_sure) const {
  discover::Keys keys;
  if (expected) {
    const fabric::PortRecord& last = inventory.port(inventory.endport_of(expected));
    keys = keys_of(last.guid);
    if (last.m_key) discover::try_first(keys, last.m_key);
  } else {
    const auto remembered = far_end(*neighbors_.known(), cable_end(inventory, near));
    keys = keys_of(remembered ? remembered->port_guid : Guid());
  }
  // A link in Init has trained since a manager last saw it, and may lead to another node. One that
  // is new or has booted answers without a key, and so is not shown that of its predecessor.
  const bool may_be_another = inventory.port(near).info.state() == wire::PortState::init &&
                              !is_sure && late_answers_ < kMostLateAnswers;
  const discover::Keys shared = ring_.keys_of(Guid());
  if (may_be_another && std::ranges::count(shared, keys.front()) == 0)
    discover::try_first(keys, Secret());
  return keys;
}

std::map<PortRef, discover::Keys> KeyGuide::guess(const Inventory& inventory) const {
  std::map<PortRef, discover::Keys> guesses;
  if (!ring_.needs_guids()) return guesses;
  for (const auto& [near, ports] : guess_moved_ports(inventory, neighbors_)) {
    discover::Keys& keys = guesses[near];
    for (const Guid port : ports) discover::try_last(keys, ring_.keys_of(port, likeliest_));
  }
  return guesses;
}

const Neighbors* KeyGuide::neighbors() const {
  return ring_.needs_guids() ? neighbors_.known().get() : nullptr;
}

bool KeyGuide::is_own_key(Guid port, Secret key) const {
  const auto rank = ring_.rank_of(port, key);
  return rank && ring_.is_per_port(*rank);
}

void KeyGuide::note_answer(Guid port, Secret key, bool was_first) {
  if (!was_first) ++late_answers_;
  likeliest_ = ring_.rank_of(port, key).value_or(likeliest_);
}

}  // namespace weft::sm
