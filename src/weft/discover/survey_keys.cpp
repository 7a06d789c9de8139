// How a survey finds the M_Key of each port.

#include <algorithm>

#include "weft/discover/survey.hpp"

namespace weft::discover {
namespace {

// Each wrong guess costs a timeout. A repair leaves all but the best to the light sweep.
constexpr std::size_t kMostGuessesOfRepair = 1;
constexpr std::size_t kMostGuesses = 64;

}  // namespace

Keys Survey::own_keys() const {
  Keys keys = key_source_->own_keys();
  if (!inventory_.nodes.empty() && inventory_.port(inventory_.local).m_key)
    try_first(keys, inventory_.port(inventory_.local).m_key);
  return keys;
}

Keys Survey::keys_beyond(PortRef near) const {
  const auto sighter = sighted_from_.find(near);
  const bool is_sure = sighter != sighted_from_.end();
  Keys keys = key_source_->keys_beyond(
      inventory_, near, is_sure ? sighter->second : inventory_.port(near).seen, is_sure);
  if (const auto found = found_keys_.find(inventory_.place_of(near)); found != found_keys_.end())
    try_first(keys, found->second);
  return keys;
}

// Below level 2 a port answers to any key. At level 0 it shows its own, and at level 1 it shows
// that only to those who have it.
void Survey::confirm_key(PortRef endport, const Path& path) {
  fabric::PortRecord& port = inventory_.edit(endport);
  const Secret shown = port.info.m_key();
  if (shown ? shown == port.m_key : port.info.m_key_protect_bits() != 1) return;
  for (const Secret key : key_source_->keys_of(port.guid)) {
    if (key == shown && shown) port.m_key = key;
    if (shown || !key || key == port.m_key) continue;
    mad::SmpTarget target = agent_of(endport, path);
    target.m_key = key;
    courier_.get<wire::PortInfo>(target, endport.number, [this, endport, key](const auto& reply) {
      if (!reply || reply->m_key() != key) return;
      inventory_.edit(endport).m_key = key;
      inventory_.edit(endport).info.set_m_key(key);
    });
  }
}

// It waits for the end of the walk, which shows who is missing.
bool Survey::try_guesses() {
  if (silent_links_.empty() && inventory_.keys_to_try.empty()) return false;
  guesses_ = key_source_->guess(inventory_);
  bool has_asked = false;
  for (auto& [near, link] : silent_links_) {
    const auto keys = guesses_.find(near);
    // Nothing else can be managed while the manager's own cable is silent.
    const bool may_go_on = near == inventory_.local ||
                           link.guesses < (everything_ ? kMostGuesses : kMostGuessesOfRepair);
    if (keys == guesses_.end() || !may_go_on) continue;
    const auto next = std::ranges::find_if(
        keys->second, [&tried = link.tried](Secret key) { return !tried.contains(key); });
    if (next == keys->second.end()) continue;
    ++link.guesses;
    has_asked = true;
    courier_.post([this, near = near, key = *next, path = *inventory_.path_to(near)] {
      ask_beyond(near, path, {key}, false, true);
    });
  }
  return has_asked;
}

void Survey::leave_keys_to_try(PortRef near) {
  if (inventory_.port(near).link_trouble == fabric::Trouble::none) {
    inventory_.keys_to_try.erase(inventory_.place_of(near));
    return;
  }
  Keys& keys = inventory_.keys_to_try[inventory_.place_of(near)] = keys_beyond(near);
  if (const auto guessed = guesses_.find(near); guessed != guesses_.end())
    try_last(keys, guessed->second);
}

}  // namespace weft::discover
